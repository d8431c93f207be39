"""Translators on the Hugging Face Hub. Its client is imported late, because that takes a while."""

from pathlib import Path

from .storage import CONFIG, WEIGHTS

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


def upload(files: dict[str, bytes], repository: str, private: bool | None) -> str:
    from huggingface_hub import CommitOperationAdd, HfApi, errors

    additions = [CommitOperationAdd(*file) for file in files.items()]
    api = HfApi()
    try:
        repository = api.create_repo(repository, private=private, exist_ok=True).repo_id
        commit = api.create_commit(repository, additions, commit_message="Upload a VITA translator")
    except errors.HfHubHTTPError as error:
        if error.response.status_code not in (401, 403):
            raise
        raise PermissionError(
            f"The Hub refused to write to {repository}: {_LOG_IN}, with a token that may."
        ) from error
    return commit.commit_url
