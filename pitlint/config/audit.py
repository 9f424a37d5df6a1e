"""The `[audit]` section."""

from msgspec import Struct


class AuditSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass
