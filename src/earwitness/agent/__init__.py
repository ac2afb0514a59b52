"""BAEA, the evidence agent: a frozen model, and measurements that it cannot alter."""

from earwitness.agent.binding import Binding, bind_cue, bind_value
from earwitness.agent.controller import gather_adaptive
from earwitness.agent.guard import GuardedRationale, guard_rationale
from earwitness.agent.tools import Evidence, evidence_text, gather_fixed

__all__ = [
    "Binding",
    "Evidence",
    "GuardedRationale",
    "bind_cue",
    "bind_value",
    "evidence_text",
    "gather_adaptive",
    "gather_fixed",
    "guard_rationale",
]
