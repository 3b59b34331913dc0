"""Writes a function in Python's own notation, and has LLVM turn it into this processor's code in milliseconds."""

import contextlib
import ctypes
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from llvmlite import binding, ir

INT32, INT64, FLOAT32, FLOAT64 = ir.IntType(32), ir.IntType(64), ir.FloatType(), ir.DoubleType()
Kind = Any  # one of the four above


def _lanes_of(kind: Kind, lanes: int) -> Any:
    return ir.VectorType(kind, lanes) if lanes > 1 else kind


class Value:
    """A number, or a vector of them, that the function will compute. A plain number mixes with either."""

    def __init__(self, builder: Any, raw: Any) -> None:
        self.builder, self.raw = builder, raw
        self.lanes: int = getattr(raw.type, "count", 1)
        self.kind: Kind = getattr(raw.type, "element", raw.type)
        self.is_whole = isinstance(self.kind, ir.IntType)

    def _new(self, raw: Any) -> "Value":
        return Value(self.builder, raw)

    def like(self, other: "Value | float") -> "Value":
        """`other`, with this value's kind and lanes."""
        if not isinstance(other, Value):
            other = self._new(self.kind(other))
        return other.to(self.kind).spread(self.lanes)

    def _with(self, other: "Value | float", whole: str, real: str) -> "Value":
        return self._new(getattr(self.builder, whole if self.is_whole else real)(self.raw, self.like(other).raw))

    def __add__(self, other: "Value | float") -> "Value":
        return self._with(other, "add", "fadd")

    def __sub__(self, other: "Value | float") -> "Value":
        return self._with(other, "sub", "fsub")

    def __mul__(self, other: "Value | float") -> "Value":
        return self._with(other, "mul", "fmul")

    def __truediv__(self, other: "Value | float") -> "Value":
        return self._with(other, "sdiv", "fdiv")

    def __neg__(self) -> "Value":
        return self._new(self.builder.fneg(self.raw))

    def _compare(self, sign: str, other: "Value | float") -> "Value":
        """False where either is NaN."""
        compare = self.builder.icmp_signed if self.is_whole else self.builder.fcmp_ordered
        return self._new(compare(sign, self.raw, self.like(other).raw))

    def __lt__(self, other: "Value | float") -> "Value":
        return self._compare("<", other)

    def __le__(self, other: "Value | float") -> "Value":
        return self._compare("<=", other)

    def __gt__(self, other: "Value | float") -> "Value":
        return self._compare(">", other)

    def unless(self, condition: "Value", other: "Value | float") -> "Value":
        return self._new(self.builder.select(condition.raw, self.like(other).raw, self.raw))

    def at_least(self, limit: "Value | float") -> "Value":
        """NaN becomes the limit."""
        return self.like(limit).unless(self > limit, self)

    def at_most(self, limit: "Value | float") -> "Value":
        return self.like(limit).unless(self < limit, self)

    def _call(self, intrinsic: str, *others: "Value") -> "Value":
        name = f"llvm.{intrinsic}.{f'v{self.lanes}' * (self.lanes > 1)}{self.kind.intrinsic_name}"
        operands = [value.raw for value in (self, *others)]
        shape = ir.FunctionType(self.raw.type, [self.raw.type] * len(operands))
        return self._new(self.builder.call(self.builder.module.declare_intrinsic(name, fnty=shape), operands))

    def times_plus(self, factor: "Value", term: "Value") -> "Value":
        """With one rounding, where the processor can."""
        return self._call("fmuladd", factor, term)

    def __abs__(self) -> "Value":
        return self._call("fabs")

    def sqrt(self) -> "Value":
        return self._call("sqrt")

    def to(self, kind: Kind) -> "Value":
        if kind == self.kind:
            return self
        if self.is_whole:
            cast = "sitofp" if kind in (FLOAT32, FLOAT64) else "zext" if kind == INT64 else "trunc"
        else:
            cast = "fpext" if kind == FLOAT64 else "fptrunc" if kind == FLOAT32 else "fptosi"
        return self._new(getattr(self.builder, cast)(self.raw, _lanes_of(kind, self.lanes)))

    def spread(self, lanes: int) -> "Value":
        """One number in every lane."""
        if lanes == self.lanes:
            return self
        first = self.builder.insert_element(ir.VectorType(self.kind, 1)(ir.Undefined), self.raw, INT32(0))
        return self._new(first).shuffled(self._new(first), [0] * lanes)

    def lane(self, index: int) -> "Value":
        return self._new(self.builder.extract_element(self.raw, INT32(index))) if self.lanes > 1 else self

    def shuffled(self, other: "Value", picks: Sequence[int]) -> "Value":
        """The picked lanes of this vector followed by the other."""
        return self._new(self.builder.shuffle_vector(self.raw, other.raw, ir.VectorType(INT32, len(picks))([*picks])))


class Array:
    """Numbers in memory, with no check of bounds."""

    def __init__(self, builder: Any, pointer: Any, kind: Kind, lanes: int = 1) -> None:
        self._builder, self.pointer, self._kind, self._lanes = builder, pointer, kind, lanes

    def after(self, index: Value | int) -> "Array":
        offset = index.to(INT64).raw if isinstance(index, Value) else INT64(index)
        pointer = self._builder.gep(self.pointer, [offset], source_etype=self._kind)
        return Array(self._builder, pointer, self._kind, self._lanes)

    def by(self, lanes: int) -> "Array":
        """The same numbers, of which an index reads this many."""
        return Array(self._builder, self.pointer, self._kind, lanes)

    def __getitem__(self, index: Value | int) -> Value:
        shape = _lanes_of(self._kind, self._lanes)
        return Value(self._builder, self._builder.load(self.after(index).pointer, typ=shape, align=4))

    def prefetch(self, index: Value) -> None:
        """Hint that this place will soon be read. It may lie past the end."""
        shape = ir.FunctionType(ir.VoidType(), [ir.PointerType(), INT32, INT32, INT32])
        hint = self._builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=shape)
        self._builder.call(hint, [self.after(index).pointer, INT32(0), INT32(3), INT32(1)])

    def __setitem__(self, index: Value | int, value: Value) -> None:
        self._builder.store(value.raw, self.after(index).pointer, align=4)


class Compiled:
    """A function's machine code, which lasts as long as this does. Other threads run during a call."""

    def __init__(self, engine: Any, arguments: int) -> None:
        self._engine = engine
        self.address: int = engine.get_function_address("kernel")
        self.call: Callable[..., int] = ctypes.CFUNCTYPE(*[ctypes.c_int64] * (1 + arguments))(self.address)


class Function:
    """A function being written. It takes and returns 64-bit integers, which may be addresses."""

    def __init__(self, arguments: int) -> None:
        self._main = ir.Function(ir.Module(), ir.FunctionType(INT64, [INT64] * arguments), "kernel")
        self._builder = ir.IRBuilder(self._main.append_basic_block())
        self.arguments = [Value(self._builder, argument) for argument in self._main.args]

    def number(self, value: float, kind: Kind = INT64) -> Value:
        return Value(self._builder, kind(value))

    def array(self, address: Value, kind: Kind) -> Array:
        return Array(self._builder, self._builder.inttoptr(address.raw, ir.PointerType()), kind)

    def scratch(self, kind: Kind, count: int) -> Array:
        """Room on the stack."""
        with self._builder.goto_entry_block():
            room = self._builder.alloca(kind, count)
        room.align, room.type = 64, ir.PointerType()  # llvmlite would type it, and refuse vectors
        return Array(self._builder, room, kind)

    @contextlib.contextmanager
    def counting(self, start: Value | int, stop: Value | int, stride: int = 1) -> Iterator[Value]:
        """A loop, as over `range`."""
        builder, first = self._builder, self.number(0).like(start)
        before, test, body, after = builder.block, *(builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        index = Value(builder, builder.phi(INT64))
        index.raw.add_incoming(first.raw, before)
        builder.cbranch((index < stop).raw, body, after)
        builder.position_at_end(body)
        yield index
        index.raw.add_incoming((index + stride).raw, builder.block)
        builder.branch(test)
        builder.position_at_end(after)

    def cases(self, subject: Value, choices: Sequence[int]) -> Iterator[int]:
        """What is written for each choice runs only if `subject` equals it."""
        builder = self._builder
        after = builder.append_basic_block()
        switch = builder.switch(subject.raw, after)
        for choice in choices:
            switch.add_case(subject.kind(int(choice)), block := builder.append_basic_block())
            builder.position_at_end(block)
            yield choice
            builder.branch(after)
        builder.position_at_end(after)

    @contextlib.contextmanager
    def flushing(self) -> Iterator[None]:
        """Within, subnormal numbers count as zero on x86, where many processors take a hundred cycles over each."""
        if not binding.get_process_triple().startswith("x86_64"):
            yield
            return
        shape, mode = ir.FunctionType(ir.VoidType(), [ir.PointerType()]), self.scratch(INT32, 2)
        save, load = (ir.Function(self._main.module, shape, f"llvm.x86.sse.{verb}mxcsr") for verb in ("st", "ld"))
        self._builder.call(save, [mode.pointer])
        mode[1] = Value(self._builder, self._builder.or_(mode[0].raw, INT32(0x8040)))
        self._builder.call(load, [mode.after(1).pointer])
        yield
        self._builder.call(load, [mode.pointer])

    def return_unless(self, condition: Value, result: Value) -> None:
        with self._builder.if_then(self._builder.not_(condition.raw), likely=False):
            self._builder.ret(result.raw)

    def compile(self, result: Value, *, hastily: bool = False) -> Compiled:
        """Arithmetic stays as written, so that a number's result does not depend on its lane."""
        self._builder.ret(result.raw)
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        features = ""
        with contextlib.suppress(RuntimeError):  # some systems do not tell
            features = binding.get_host_cpu_features().flatten()
        target = binding.Target.from_triple(binding.get_process_triple())
        machine = target.create_target_machine(binding.get_host_cpu_name(), features, 0 if hastily else 1, jit=True)
        module = binding.parse_assembly(str(self._main.module), binding.create_context())
        module.triple = machine.triple
        module.verify()
        engine = binding.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        return Compiled(engine, len(self.arguments))
