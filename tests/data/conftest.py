import array_api_strict as strict
import pytest


@pytest.fixture
def cupy():
    cupy = pytest.importorskip("cupy", reason="needs CuPy and an NVIDIA GPU")
    if not cupy.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")
    return cupy


@pytest.fixture(
    params=[
        "strict",
        "torch",
        pytest.param("cupy", marks=pytest.mark.gpu),
        pytest.param("cuda", marks=pytest.mark.gpu),
    ]
)
def send(request):
    if request.param == "strict":
        return lambda array: strict.asarray(array, device=strict.Device("device1"))
    if request.param == "cupy":
        return request.getfixturevalue("cupy").asarray
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")
    return lambda array: torch.asarray(array, device="cuda" if request.param == "cuda" else "cpu")
