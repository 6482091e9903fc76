"""A model as a second opinion. It can add flags and offer rewrites, and never approves."""

from oversight.flagging.judge.judge import Judge, Verdict
from oversight.flagging.judge.settings import JudgeSettings
from oversight.flagging.judge.transport import JudgeError

__all__ = ["Judge", "JudgeError", "JudgeSettings", "Verdict"]
