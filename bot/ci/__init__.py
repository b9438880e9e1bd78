"""The CI providers, behind one protocol: find jobs, read their output, rerun them."""

from bot.ci.actions import Actions, job_from, run_from
from bot.ci.other import OtherChecks
from bot.ci.protocol import Examination, NotReady, Provider, Report, Rerun, RerunState
from bot.ci.reports import report_from_check_run, report_from_status

__all__ = [
    "Actions",
    "Examination",
    "NotReady",
    "OtherChecks",
    "Provider",
    "Report",
    "Rerun",
    "RerunState",
    "job_from",
    "report_from_check_run",
    "report_from_status",
    "run_from",
]
