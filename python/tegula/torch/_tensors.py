"""Plain tensors, which the native module can take as they are."""

import torch

from .._frameworks import Framework, Loan, capsule_of


class Tensors(Framework):
    allocates = True
    exchange = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
    array_type = torch.Tensor
    autocasts = staticmethod(torch._C._is_any_autocast_enabled)

    def stream(self, array: torch.Tensor) -> int:
        return torch.cuda.current_stream(array.device).cuda_stream if array.is_cuda else 0

    def empty(self, like: torch.Tensor, shape: list[int], dtype: str) -> torch.Tensor:
        wanted = getattr(torch, dtype)
        # PyTorch takes a microsecond longer over a list, or a keyword.
        return like.new_empty(*shape) if shape and wanted is like.dtype else like.new_empty(shape, dtype=wanted)

    def empty_by_tokens(self, like: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
        _, heads, length, size = shape
        return like.new_empty_strided(shape, (length * heads * size, size, heads * size, 1))

    def scalar(self, like: torch.Tensor, value: float) -> torch.Tensor:
        # The compiler takes a fill for a constant, and would start again for each value.
        if torch.compiler.is_compiling():
            return like.new_ones((), dtype=torch.float32) * value
        return like.new_full((), value, dtype=torch.float32)

    def lend(self, array: torch.Tensor, stream: int) -> Loan:
        plain = self.detached(array)
        return Loan(capsule_of(plain.conj() if plain.is_conj() else plain, stream), conjugated=plain.is_conj())

    @staticmethod
    def is_conjugated(array: torch.Tensor) -> bool:
        return bool(array.is_conj())

    def lend_out(self, array: torch.Tensor, stream: int) -> Loan:
        if array.requires_grad and torch.is_grad_enabled():
            raise TypeError("its gradient would be lost; make the first operand a tensor too, or detach it")
        return super().lend_out(array, stream)

    def as_bytes(self, array: torch.Tensor) -> torch.Tensor:
        return array.view(torch.uint8)

    def note_written(self, array: torch.Tensor) -> None:
        torch._C._increment_version((array,))

    @staticmethod
    def check_storage(array: torch.Tensor) -> None:
        if array.numel() > 0 and array.untyped_storage().nbytes() == 0:
            raise TypeError("its storage has been freed")

    def detached(self, array: torch.Tensor) -> torch.Tensor:
        if array.is_neg():
            raise TypeError("DLPack would drop a tensor's lazy negation; call resolve_neg")
        if type(array).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise TypeError(f"a {type(array).__name__} has no memory of its own to work on")
        self.check_storage(array)
        return array.detach()


TENSORS = Tensors()
