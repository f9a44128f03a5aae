"""Runs the OpenMP kernel of kernels.c on a PyTorch tensor, with no copy."""

import kernels
import torch


def scale(tensor: torch.Tensor, factor: float) -> float:
    """Multiplies the tensor in place, and returns its new sum."""
    if not (tensor.is_cuda and tensor.is_contiguous() and tensor.dtype == torch.float32):
        raise ValueError("the tensor must be a contiguous float32 one on a GPU")
    # A region does not wait for PyTorch's stream. It has finished when it returns.
    torch.cuda.current_stream(tensor.device).synchronize()
    return float(kernels.scale(tensor.data_ptr(), tensor.numel(), factor, tensor.device.index))


def main() -> None:
    values = torch.arange(1_000_000, dtype=torch.float32, device="cuda")
    total = scale(values, 2)
    print(f"sum {total:.0f} from OpenMP, {values.double().sum().item():.0f} from PyTorch")


if __name__ == "__main__":
    main()
