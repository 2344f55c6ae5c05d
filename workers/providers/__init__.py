from earlyvote.models.catalog import Model
from earlyvote.workers.providers.base import Provider


def open_provider(model: Model) -> Provider:
    """Call this on the running loop. Faults in the settings surface from `complete`, as `CannotContinue`."""
    if model.is_local:
        from earlyvote.workers.providers.local import LocalProvider

        return LocalProvider(model)
    from earlyvote.workers.providers.remote import RemoteProvider

    return RemoteProvider(model)
