"""Ordinary PyTorch code, with no GPU."""

import pytest
import triton
import triton.language as tl

import layoutfuzz
from layoutfuzz.emulation.session import watched
from layoutfuzz.emulation.settings import Settings
from layoutfuzz.emulation.watch import Watch
from tests.support.sweeps import sampled

torch = pytest.importorskip("torch", reason="torch is not installed")
pytestmark = pytest.mark.torch


@triton.jit
def increment(x):
    tl.store(x, tl.load(x) + 1)


@pytest.fixture
def gpu():
    with layoutfuzz.emulated("sm90"):
        yield


def test_torch_reports_the_target_and_keeps_its_tensors_on_the_cpu():
    query = torch.cuda.get_device_capability
    with layoutfuzz.emulated("sm100"):
        assert (torch.cuda.is_available(), torch.cuda.get_device_capability()) == (True, (10, 0))
        host = torch.zeros(1)
        x = host.cuda()
        earlier = x.cpu()
        increment[(1,)](x)
        torch.cuda.synchronize()
        assert x.is_cuda and x.device == triton.runtime.driver.active.get_active_torch_device() == torch.device(
            "cuda:0"
        )
    assert (x.item(), host.item(), earlier.item(), x.is_cuda) == (1, 0, 0, False)
    assert torch.cuda.get_device_capability is query


def test_every_transfer_copies(gpu):
    x = torch.zeros(4)
    copies = [x.to("cpu"), x.to(0), x.to(device=0), torch.as_tensor(x.numpy(), device="cuda"), x.pin_memory()]
    x += 1
    assert not any(each.any() for each in copies)
    assert x.to(torch.float32) is x


def test_a_tensor_that_is_on_the_gpu_already_stays_itself(gpu):
    made, moved = torch.zeros(4, device="cuda", requires_grad=True), torch.nn.Linear(1, 1).cuda().weight
    for x in (made, moved, made[1:], made + 1, torch.empty_like(made), torch.zeros(1, device=made.device)):
        assert x.cuda() is x.to("cuda") is x.to(made.device) is torch.as_tensor(x, device="cuda") is x
        assert x.cpu().data_ptr() != x.data_ptr() != x.to("cuda", copy=True).data_ptr()
    host = made.cpu()
    for x in (host, host + 1, torch.zeros(1, device=host.device)):
        assert x.cuda().data_ptr() != x.data_ptr()


def test_other_ways_to_ask_for_the_gpu(gpu):
    assert torch.accelerator.is_available() and torch.accelerator.current_accelerator().type == "cuda"
    assert torch.zeros(1, device="cuda").get_device() == torch.cuda.current_device()
    torch.cuda.manual_seed(5)
    assert torch.cuda.initial_seed() == 5
    with pytest.raises(layoutfuzz.Unsupported, match="CUDA graphs"):
        torch.cuda.CUDAGraph()


@triton.jit
def increment_through(table):
    increment(tl.load(table).to(tl.pointer_type(tl.float32)))


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested")
def test_a_table_may_point_to_a_subclass_of_tensor_whatever_else_is_alive(gpu):
    class Weight(torch.nn.Parameter):
        pass

    _others = torch.nn.LazyLinear(1), torch.nested.nested_tensor([torch.ones(1)]), torch.ones(1).to_sparse()
    weight = Weight(torch.zeros(1, device="cuda"))
    increment_through[(1,)](torch.tensor([weight.data_ptr()], device="cuda"))
    assert weight.item() == 1


@pytest.mark.parametrize(("target", "is_amd"), [("sm90", False), ("gfx942", True)])
def test_the_version_names_the_vendor(target, is_amd):
    with layoutfuzz.emulated(target):
        assert (bool(torch.version.hip), bool(torch.version.cuda)) == (is_amd, not is_amd)


def test_autocast_narrows_products_and_custom_functions(gpu):
    class Same(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.bfloat16)
        def forward(_, x):
            return x

    x = torch.ones(2, 2, device="cuda")
    with torch.autocast("cuda"):
        assert ((x @ x).dtype, Same.apply(x).dtype) == (torch.float16, torch.bfloat16)
        with torch.autocast(x.device.type, enabled=False):
            assert (x @ x).dtype is torch.float32
    assert (x @ x).dtype is torch.float32


def test_streams_events_and_benchmarks(gpu):
    x = torch.zeros(1, pin_memory=True).to("cuda", non_blocking=True)
    side, start, end = torch.cuda.Stream(), torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        increment[(1,)](x)
        x.record_stream(side)
    end.record(side)
    end.synchronize()
    assert x.item() == 1 and start.elapsed_time(end) > 0
    assert triton.testing.do_bench(lambda: increment[(1,)](x), warmup=1, rep=1) > 0 and x.item() > 2


def test_default_devices_and_generators(gpu):
    generator = torch.Generator(device="cuda").manual_seed(1)
    with torch.device("cuda"):
        drawn = torch.randn(3, generator=generator)
    assert isinstance(generator, torch.Generator) and isinstance(torch.default_generator, torch.Generator)
    assert torch.equal(drawn, torch.randn(3, generator=generator.manual_seed(1)))


def test_a_checkpoint_loads_onto_the_gpu(gpu, tmp_path):
    torch.save(torch.ones(1), tmp_path / "saved.pt")
    assert torch.load(tmp_path / "saved.pt", map_location="cuda:0").item() == 1


def test_unwritten_tensors_hold_a_marker_even_in_a_backward_pass(gpu):
    class Careless(torch.autograd.Function):
        forward = staticmethod(lambda _, x: x.clone())
        backward = staticmethod(lambda _, gradient: torch.empty(gradient.shape, device="cuda"))

    x = torch.zeros(1 << 16, requires_grad=True)
    Careless.apply(x).sum().backward()
    assert x.grad.isnan().all() and torch.empty_like(x, dtype=torch.bfloat16).isnan().all()
    assert x.new_empty(2, dtype=torch.int16).tolist() == [0x7F7F] * 2


def test_a_custom_operator_for_cuda_runs(gpu):
    @torch.library.custom_op("layoutfuzz_tests::increment", mutates_args=["x"], device_types="cuda")
    def operator(x: torch.Tensor) -> None:
        assert x.is_cuda
        increment[(1,)](x)

    operator.register_kernel("cpu", lambda x: None)
    operator(x := torch.zeros(1, device="cuda"))
    assert x.item() == 1


class Block(torch.nn.Module):
    def __init__(self, width=32):
        super().__init__()
        self.first, self.second = torch.nn.LayerNorm(width), torch.nn.LayerNorm(width)
        self.project, self.widen, self.narrow = (
            torch.nn.Linear(width * a, width * b) for a, b in [(1, 3), (1, 2), (2, 1)]
        )

    def forward(self, x):
        query, key, value = self.project(self.first(x)).chunk(3, -1)
        later = torch.ones(len(x), len(x), dtype=torch.bool, device="cuda").triu(1)
        x = x + (query @ key.T / 6).masked_fill(later, -torch.inf).softmax(-1) @ value
        return x + self.narrow(torch.nn.functional.gelu(self.widen(self.second(x))))


@pytest.mark.slow
@pytest.mark.parametrize("target", sampled(["sm90", "gfx942"], lambda target: target == "sm90"))
def test_a_compiled_transformer_block_matches_eager_mode(target, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    with watched(target, watch := Watch(Settings(target, autotune="first"))):
        torch.manual_seed(0)
        block, x = Block().cuda(), torch.randn(16, 32, device="cuda", requires_grad=True)
        results = [
            (y := each(x), torch.autograd.grad(y.square().sum(), [x, *block.parameters()]))
            for each in (block, torch.compile(block, fullgraph=True, mode="max-autotune"))
        ]
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-4)
    assert all(any(part in name for name in watch.tally.rows) for part in ("layer_norm_backward", "softmax", "gelu"))
