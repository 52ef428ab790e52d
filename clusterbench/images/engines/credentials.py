"""Find the login for a registry, in Docker's configuration or from Amazon ECR."""

import base64
import re
import warnings
from dataclasses import dataclass, field

from docker import auth
from docker.errors import DockerException

from clusterbench.errors import ClusterbenchError
from clusterbench.progress import Progress

ECR_REGISTRY = re.compile(r"(?P<account>\d{12})\.dkr\.ecr(-fips)?\.(?P<region>[a-z0-9-]+)\.amazonaws\.com(\.cn)?")


@dataclass(frozen=True)
class Login:
    registry: str
    user: str
    secret: str = field(repr=False)
    is_token: bool = False

    @property
    def basic_auth(self) -> str:
        return base64.b64encode(f"{self.user}:{self.secret}".encode()).decode()

    def redact(self, text: str) -> str:
        """A registry's error may quote our request, with the secret in plain text or in its header."""
        return text.replace(self.basic_auth, "***").replace(self.secret, "***")


def login_for(reference: str, progress: Progress, *, create_repository: bool = False) -> Login | None:
    """Return None if no login is known. That is no error, since the registry may be public."""
    registry, name = auth.split_repo_name(reference)
    if ecr := ECR_REGISTRY.fullmatch(registry):
        # The token that `docker login` stored expires after twelve hours, so ask for a new one first.
        repository = name.partition(":")[0] if create_repository else None
        try:
            return _from_ecr(registry, ecr["account"], ecr["region"], repository, progress)
        except ClusterbenchError:
            if login := _from_docker(registry, progress):
                return login
            raise
    return _from_docker(registry, progress)


def _from_docker(registry: str, progress: Progress) -> Login | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # For a missing helper, the SDK both warns and raises.
            found = auth.load_config().resolve_authconfig(registry)
    except (DockerException, ValueError, KeyError, TypeError, AttributeError):
        # The error is not shown, since it quotes the helper's output, which may hold the secret.
        progress.warn(f"{registry}: Docker's config.json or credential helper failed; going on without its credentials")
        return None
    entry = {key.lower(): value for key, value in (found or {}).items()}
    if token := entry.get("identitytoken"):
        return Login(registry, "<token>", token, is_token=True)
    return Login(registry, entry["username"], entry["password"]) if entry.get("password") else None


def _from_ecr(registry: str, account: str, region: str, repository: str | None, progress: Progress) -> Login:
    otherwise = f"or run `docker login {registry}`"
    try:
        import boto3
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError:
        raise ClusterbenchError(f"{registry}: ECR needs boto3; install clusterbench[s3], {otherwise}") from None
    try:
        client = boto3.Session().client("ecr", region_name=region)
        token = client.get_authorization_token()["authorizationData"][0]["authorizationToken"]
    except (BotoCoreError, ClientError) as error:
        raise ClusterbenchError(
            f"{registry}: no ECR token ({error}); check your AWS credentials, {otherwise}"
        ) from None
    if repository:
        try:
            try:
                client.describe_repositories(registryId=account, repositoryNames=[repository])
            except client.exceptions.RepositoryNotFoundException:
                client.create_repository(registryId=account, repositoryName=repository)
                progress.say(f"Created the repository {registry}/{repository}")
        except (BotoCoreError, ClientError) as error:  # A user may be allowed to push, but not to look or create.
            progress.warn(f"{registry}/{repository}: cannot find or create the repository ({error}); pushing anyway")
    user, _, password = base64.b64decode(token).decode().partition(":")
    return Login(registry, user, password)
