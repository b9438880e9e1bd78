"""The CI providers, behind one protocol: find jobs, read their output, rerun them."""

from bot.ci.actions import Actions, job_from, run_from
from bot.ci.circleci import CircleCIServer
from bot.ci.jenkins import JenkinsServer
from bot.ci.protocol import Examination, NotReady, Provider, Report, Rerun, RerunState
from bot.ci.registry import Access, check_access, providers
from bot.ci.reports import report_from_check_run, report_from_status
from bot.github import CheckRun, Status

__all__ = [
    "Access",
    "Actions",
    "CheckRun",
    "CircleCIServer",
    "Examination",
    "JenkinsServer",
    "NotReady",
    "Provider",
    "Report",
    "Rerun",
    "RerunState",
    "Status",
    "check_access",
    "job_from",
    "providers",
    "report_from_check_run",
    "report_from_status",
    "run_from",
]
