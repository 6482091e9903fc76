"""The bundled rules, vocabularies and environment specs."""
