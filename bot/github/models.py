"""GitHub's objects, cut to the fields used. Each reads REST answers and webhook payloads alike.

States, conclusions and the like are plain strings, because GitHub adds values without notice.
"""

from enum import IntEnum
from typing import Annotated, Any

from pydantic import (
    AliasPath,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    model_validator,
)


class Model(BaseModel):
    """Immutable, and reads back its own `model_dump`."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return data


class Role(IntEnum):
    """What a person may do in a repository. A maintainer has WRITE."""

    NONE = 0
    READ = 1
    TRIAGE = 2
    WRITE = 3
    ADMIN = 4


def _name_of(label: Any) -> Any:
    return label.get("name") if isinstance(label, dict) else label


LabelName = Annotated[str, BeforeValidator(_name_of)]
Present = Annotated[bool, BeforeValidator(lambda value: value is not False)]


class User(Model):
    login: str
    id: int = 0
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"


GHOST = User(login="ghost")  # as GitHub shows a deleted account


class Repository(Model):
    """An `installation` event gives only the id, the name and `private`."""

    id: int
    full_name: str
    private: bool = True
    default_branch: str = ""
    html_url: str = ""
    has_issues: bool = True
    archived: bool = False

    @property
    def owner(self) -> str:
        return self.full_name.partition("/")[0]


class Installation(Model):
    """Most events give only the id."""

    id: int
    account: str = Field("", validation_alias=AliasPath("account", "login"))
    html_url: str = ""
    permissions: dict[str, str] = Field(default_factory=dict)
    events: tuple[str, ...] = ()
    suspended_at: AwareDatetime | None = None


class App(Model):
    id: int
    slug: str = ""
    name: str = ""
    html_url: str = ""
    permissions: dict[str, str] = Field(default_factory=dict)
    events: tuple[str, ...] = ()

    @property
    def login(self) -> str:
        """The author of whatever the app writes."""
        return f"{self.slug}[bot]"


class RegisteredApp(App):
    """A new app with its credentials, which GitHub gives only once."""

    pem: SecretStr
    webhook_secret: SecretStr | None = None


class HookConfig(Model):
    url: str = ""
    content_type: str = ""
    has_secret: Annotated[bool, BeforeValidator(bool)] = Field(False, validation_alias="secret")


class Delivery(Model):
    """One attempt to deliver an event. All attempts share the `guid`."""

    id: int
    guid: str
    delivered_at: AwareDatetime
    event: str
    action: str | None = None
    redelivery: bool = False
    status: str = ""
    status_code: int = 0
    installation_id: int | None = None
    repository_id: int | None = None
    payload: dict[str, Any] | None = Field(None, validation_alias=AliasPath("request", "payload"))

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status_code < 300


class Issue(Model):
    id: int
    number: int
    title: str
    body: str = ""
    user: User = GHOST
    labels: tuple[LabelName, ...] = ()
    state: str = "open"
    state_reason: str | None = None
    locked: bool = False
    comments: int = 0
    is_pull: Present = Field(False, validation_alias="pull_request")
    html_url: str = ""
    repository_url: str = ""
    created_at: AwareDatetime
    updated_at: AwareDatetime
    closed_at: AwareDatetime | None = None
    closed_by: User | None = None  # webhook payloads leave it out

    @property
    def repository_name(self) -> str:
        """The `owner/name` of the repository that holds the issue now."""
        return "/".join(self.repository_url.split("/")[-2:])


class Comment(Model):
    id: int
    body: str = ""
    user: User = GHOST
    html_url: str = ""
    created_at: AwareDatetime
    updated_at: AwareDatetime


class IssueEvent(Model):
    event: str
    actor: User = GHOST
    created_at: AwareDatetime
    label: LabelName | None = None
    commit_id: str | None = None


class PullRef(Model):
    """One end of a pull request."""

    ref: str
    sha: str
    label: str = ""  # "owner:branch"; absent where a run or a check lists the PR
    repository_id: int | None = Field(None, validation_alias=AliasPath("repo", "id"))


class LinkedPull(Model):
    """A PR as a run or a check lists it. It may be a PR into another repository."""

    number: int
    head: PullRef
    base: PullRef


class PullRequest(LinkedPull):
    id: int
    title: str = ""
    body: str = ""
    user: User = GHOST
    labels: tuple[LabelName, ...] = ()
    state: str
    draft: bool = False
    locked: bool = False
    html_url: str = ""
    created_at: AwareDatetime
    updated_at: AwareDatetime
    closed_at: AwareDatetime | None = None
    merged_at: AwareDatetime | None = None


class WorkflowRun(Model):
    id: int
    name: str = ""
    path: str = ""
    event: str
    status: str = ""
    conclusion: str | None = None
    run_attempt: int = 1
    head_sha: str
    head_branch: str | None = None
    repository: Repository
    head_repository: Repository | None = None
    pull_requests: tuple[LinkedPull, ...] = ()
    html_url: str = ""
    created_at: AwareDatetime
    updated_at: AwareDatetime


class Step(Model):
    number: int
    name: str
    conclusion: str | None = None


class WorkflowJob(Model):
    id: int
    run_id: int
    run_attempt: int = 1
    name: str
    head_sha: str
    status: str
    conclusion: str | None = None
    steps: tuple[Step, ...] = ()
    labels: tuple[str, ...] = ()
    html_url: str = ""
    check_run_url: str = ""
    started_at: AwareDatetime
    completed_at: AwareDatetime | None = None

    @property
    def check_run_id(self) -> int:
        """In practice the job's own id, but GitHub promises only the URL."""
        tail = self.check_run_url.rpartition("/")[2]
        return int(tail) if tail.isdecimal() else self.id


class CheckOutput(Model):
    title: str = ""
    summary: str = ""
    text: str = ""
    annotations_count: int = 0


class CheckSuite(Model):
    head_branch: str | None = None  # only in webhook payloads, and never for a fork


class CheckRun(Model):
    id: int
    name: str
    head_sha: str
    status: str
    conclusion: str | None = None
    app: App | None = None
    check_suite: CheckSuite = CheckSuite()
    external_id: str = ""
    details_url: str = ""
    html_url: str = ""
    output: CheckOutput = CheckOutput()
    started_at: AwareDatetime | None = None
    completed_at: AwareDatetime | None = None


class Annotation(Model):
    annotation_level: str = ""
    title: str = ""
    message: str = ""
    raw_details: str = ""
    path: str = ""
    start_line: int | None = None


class Branch(Model):
    name: str
    sha: str = Field("", validation_alias=AliasPath("commit", "sha"))


class Status(Model):
    """The payload of a `status` event."""

    id: int
    sha: str
    context: str
    state: str
    target_url: str = ""
    description: str = ""
    branches: tuple[Branch, ...] = ()  # up to ten that contain the commit
    updated_at: AwareDatetime


class Label(Model):
    name: str


class ChangedFile(Model):
    filename: str
    previous_filename: str | None = None


class Commit(Model):
    sha: str


class Comparison(Model):
    status: str


class Permission(Model):
    permission: str
    role_name: str = ""
    may_triage: bool = Field(False, validation_alias=AliasPath("user", "permissions", "triage"))

    @property
    def role(self) -> Role:
        role = Role.__members__.get(self.permission.upper(), Role.NONE)
        # `permission` says "read" for triage, and `role_name` may be a custom name.
        return max(role, Role.TRIAGE) if self.may_triage or self.role_name == "triage" else role
