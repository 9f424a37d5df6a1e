"""The former name of `remote_backend`."""

from pitlint.replay.remote_backend import RemoteBackend

RemoteStage = RemoteBackend
