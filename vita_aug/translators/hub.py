"""Translators on the Hugging Face Hub. Its client is imported late, because that takes a while."""

import re
from json import JSONDecodeError
from pathlib import Path
from typing import TYPE_CHECKING

from .storage import CARD, CONFIG, WEIGHTS, is_translators_config

if TYPE_CHECKING:
    from huggingface_hub import HfApi, ModelInfo

# What a repository can hold before it holds a model.
_BLANK = re.compile(r"\.git\w+|LICEN[CS]E(\.\w+)?|README\.md")
_METADATA = re.compile(rb"\s*(?:---\r?\n(.*?)^---)?\s*", re.DOTALL | re.MULTILINE)
_LOG_IN = "log in with `hf auth login`"


def download(reference: str) -> Path:
    """The cached folder of `org/repo` or `org/repo@revision`."""
    from huggingface_hub import errors, hf_hub_download

    repository, _, revision = reference.partition("@")
    name = CONFIG
    try:
        folder = Path(hf_hub_download(repository, name, revision=revision or None)).parent
        name = WEIGHTS
        # The folder is named after its commit, so both files come from the same one.
        hf_hub_download(repository, name, revision=folder.name)
        return folder
    except errors.HFValidationError as error:
        raise ValueError(f"{reference!r} is not of the form org/repo[@revision].") from error
    except errors.GatedRepoError as error:
        raise PermissionError(
            f"{repository} is gated. Ask for access on its Hub page, and {_LOG_IN}."
        ) from error
    except errors.RepositoryNotFoundError as error:
        raise FileNotFoundError(
            f"The Hub has no repository {repository}. Check the name; if it is private, {_LOG_IN}."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise FileNotFoundError(
            f"{repository} has no revision {revision!r}. Name one of its branches, tags or commits."
        ) from error
    except errors.LocalEntryNotFoundError as error:
        raise ConnectionError(
            f"{name} of {reference} is not in the cache, and the Hub is out of reach. Load it once "
            "with a connection and HF_HUB_OFFLINE unset, or pass a local folder."
        ) from error
    except errors.EntryNotFoundError as error:
        raise FileNotFoundError(
            f"{reference} has no {name}. Name a repository that a translator's push_to_hub wrote."
        ) from error
    except errors.HTTPError as error:
        raise _failure(f"download {reference}", error) from error


def _failure(action: str, error: Exception) -> ConnectionError:
    return ConnectionError(
        f"Could not {action}: the Hub is out of reach or failing. Check the connection, "
        f"HF_ENDPOINT and HF_HUB_OFFLINE, and try again. Cause: {error}"
    )


def _card_for(card: bytes, api: HfApi, there: ModelInfo) -> bytes:
    """`card`, with any licence of a blank repository. Refuses one that holds other work."""
    names = [file.rfilename for file in there.siblings or ()]

    def read(name: str) -> bytes:
        if name not in names:
            return b""
        return Path(api.hf_hub_download(there.id, name, revision=there.sha)).read_bytes()

    old_card = read(CARD)
    metadata = _METADATA.match(old_card)
    assert metadata, "the pattern matches no text, too"
    others = [name for name in names if not _BLANK.fullmatch(name)]
    others += [CARD] * (metadata.end() < len(old_card))
    if others and not is_translators_config(read(CONFIG)):
        raise FileExistsError(
            f"{there.id} holds something other than a translator ({', '.join(others[:3])}), so "
            "nothing was uploaded. Choose another repository."
        )
    licence = re.findall(rb"^license\w*: *[^\s>|].*\n", metadata[1] or b"", re.MULTILINE)
    return card.replace(b"---\n", b"---\n" + b"".join(licence), 1)


def upload(files: dict[str, bytes], repository: str, private: bool | None) -> str:
    from huggingface_hub import CommitOperationAdd, HfApi, errors

    api = HfApi()
    try:
        repository = api.create_repo(repository, private=private, exist_ok=True).repo_id
        there = api.model_info(repository)
        if private and not there.private:  # create_repo leaves an existing one as it is
            raise PermissionError(
                f"{repository} exists and is public, so nothing was uploaded. Make it private in "
                "its settings on the Hub, or choose another name."
            )
        files = files | {CARD: _card_for(files[CARD], api, there)}
        commit = api.create_commit(
            repository,
            [CommitOperationAdd(*file) for file in files.items()],
            commit_message="Upload a VITA translator",
            parent_commit=there.sha,  # fails if the repository has changed since it was checked
        )
    # A large file's failed upload is a RuntimeError, and a proxy's own page is not JSON.
    except (errors.HTTPError, errors.OfflineModeIsEnabled, RuntimeError, JSONDecodeError) as error:
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in (401, 403):
            raise PermissionError(
                f"The Hub refused to write to {repository}: {_LOG_IN}, with a token that may."
            ) from error
        raise _failure(f"push to {repository}", error) from error
    return commit.commit_url
