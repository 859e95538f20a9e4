"""Where a network runs."""

from routebench.errors import InputError


def device_note(device: str) -> str:
    """Names the GPU, so that its times are never pooled with others. Raises if there is none."""
    if device == "cpu":
        return ""
    import torch

    if not torch.cuda.is_available():
        raise InputError(
            f"The device is cuda, but torch {torch.__version__} finds no GPU. Use the device cpu."
        )
    return f" with {torch.cuda.get_device_name()}"
