"""The review screen: a thin face on `Review`. docs/review.md is its manual."""
