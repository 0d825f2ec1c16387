"""Reads one line into its opcode, flags, types and operands. A word that is not listed here is unsupported."""

import re
from collections import defaultdict

import numpy as np

from layoutfuzz.elements import as_bits
from layoutfuzz.emulator.llvm import types
from layoutfuzz.emulator.llvm.syntax import NAME
from layoutfuzz.emulator.llvm.table import Environment, Statement, fold
from layoutfuzz.emulator.llvm.types import Type
from layoutfuzz.emulator.llvm.values import Operand, Register, Value, constant, moved, poison, side_by_side, to_bytes
from layoutfuzz.errors import Unsupported

_TOKEN = re.compile(rf'[%@#]{NAME}|"[^"]*"|[-+\w.]+|\S')
_COMMENT = re.compile(r"/\*.*?\*/")
_SCALARS = {"void": types.VOID} | {name: types.floating(name) for name in types.FLOATS}
_INTEGER_TYPE = re.compile(r"i\d+")
_NUMBER = re.compile(r"[-+]?(\d|(inf|[qs]?nan)$)|f0x")
_LITERALS = frozenset({"true", "false", "null", "zeroinitializer", "poison", "undef", "splat"})
_EXPRESSIONS = frozenset({"getelementptr", "ptrtoint", "inttoptr", "bitcast", "trunc", "add", "sub", "xor"})
_I32 = types.integer(32)


def _words(*texts: str) -> frozenset[str]:
    return frozenset(word for text in texts for word in text.split())


# Promises and hints that change nothing in a machine which does one access at a time and rounds each operation.
_IGNORED = _words(
    "noundef nonnull signext zeroext inreg immarg noalias nofree readonly readnone writeonly returned captures range",
    "dereferenceable nofpclass fastcc sideeffect inbounds nusw to atomic",
    "fast nnan ninf nsz arcp contract afn reassoc",
)
_ORDERINGS = _words("unordered monotonic acquire release acq_rel seq_cst")
_FLAGS = _words(
    "nuw nsw exact disjoint nneg samesign asm eq ne ugt uge ult ule sgt sge slt sle oeq ogt oge olt ole one ord",
    "ueq une uno xchg add sub and or xor max min umax umin fadd fmax fmin",
)


class Names:
    """What the names in one expansion of a function mean."""

    def __init__(self, known: dict[str, Value], environment: Environment) -> None:
        self.environment = environment
        self.globals = known
        self.registers: dict[str, Register] = defaultdict(Register)


class Reader:
    def __init__(self, text: str, names: Names) -> None:
        self._text = text
        self._names = names
        self._tokens = [*_TOKEN.findall(_COMMENT.sub("", text)), "", "", ""]
        self._at = 0

    def statement(self) -> Statement:
        result = None
        if self._peek(1) == "=":
            result, self._at = self._names.registers[self._peek()], 2
        self._at += self._peek() in ("tail", "notail", "musttail")
        statement = Statement(self._take(), result, self._names.environment)
        if statement.name == "phi":
            self._incoming(statement)
        else:
            self._items(statement, "")
        return statement

    def parameter_types(self) -> list[Type]:
        found = []
        while self._peek() not in (")", ""):
            found.append(self._type())
            self._skip_ignored()
            self._at += 1 + (self._peek(1) == ",")
        return found

    def data(self) -> bytes:
        """Of a type followed by a constant."""
        kind = self._type()
        return to_bytes(self._constant(kind).bits, kind).tobytes()

    def _peek(self, ahead: int = 0) -> str:
        token: str = self._tokens[self._at + ahead]
        return token

    def _take(self) -> str:
        if not (token := self._peek()):
            raise self._unknown("end of line")
        self._at += 1
        return token

    def _unknown(self, token: str) -> Unsupported:
        return Unsupported(f"the LLVM syntax `{token}` in {self._text.rpartition(' = ')[2].split()[0]}")

    def _items(self, statement: Statement, end: str) -> None:
        """An operand with no type of its own has that of the one before, but for the index of a member."""
        kind = types.VOID
        while (token := self._peek()) != end:
            if token in (",", "(", ")") or token.startswith("#"):
                self._at += 1
            elif self._at_type():
                kind = self._type()
                self._skip_ignored()
                if self._at_value():
                    statement.operands.append(self._operand(kind))
                else:
                    statement.types.append(kind)
            elif token.startswith("@") and self._peek(1) == "(":
                statement.name = self._take()
            elif self._at_value():
                statement.operands.append(self._operand(_I32 if statement.name.endswith("value") else kind))
            else:
                self._word(statement)
        self._at += 1

    def _word(self, statement: Statement) -> None:
        token = self._peek()
        if token == "label":
            statement.labels.append(self._peek(1))
            self._at += 2
        elif token == "align":
            statement.alignment = int(self._peek(1))
            self._at += 2
        elif token == "volatile":
            statement.is_volatile = bool(self._take())
        elif token == "syncscope":
            statement.scope = self._peek(2).strip('"')
            self._at += 4
        elif token in _ORDERINGS:
            # A second one is for a compare-and-swap that fails.
            statement.ordering = statement.ordering or token
            self._at += 1
        elif token in _IGNORED:
            self._skip_word()
        elif token in _FLAGS or token in ("[", "]") or token.startswith('"'):
            statement.flags.append(self._take())
        else:
            raise self._unknown(token)

    def _incoming(self, statement: Statement) -> None:
        self._skip_ignored()
        kind = self._type()
        while self._peek():
            self._at += 1 + (self._peek() == ",")
            statement.operands.append(self._operand(kind))
            statement.labels.append(self._peek(1))
            self._at += 3

    def _skip_word(self) -> None:
        word = self._take()
        if self._peek() == "(" and word not in ("inbounds", "nusw"):
            while self._take() != ")":
                pass

    def _skip_ignored(self) -> None:
        while self._peek() in _IGNORED or self._peek() == "align":
            if self._peek() == "align":
                self._at += 2
            else:
                self._skip_word()

    def _at_type(self) -> bool:
        token = self._peek()
        if token in ("<", "["):
            return self._peek(2) == "x"
        return token in _SCALARS or token in ("ptr", "{") or bool(_INTEGER_TYPE.fullmatch(token))

    def _type(self) -> Type:
        if not self._at_type():
            raise self._unknown(self._peek())
        token = self._take()
        if token in _SCALARS:
            return _SCALARS[token]
        if token in ("<", "["):
            count, self._at = int(self._peek()), self._at + 2
            element = self._type()
            self._take()
            return types.vector(element, count)
        if token == "{":
            members = [self._type()]
            while self._take() == ",":
                members.append(self._type())
            return types.struct(tuple(members))
        if token != "ptr":
            return types.integer(int(token[1:]))
        if self._peek() != "addrspace":
            return types.pointer(types.FLAT)
        self._at += 4
        return types.pointer(int(self._peek(-2)))

    def _at_value(self) -> bool:
        token, following = self._peek(), self._peek(1)
        if token.startswith(("%", "@")):
            return token[0] == "%" or following != "("
        if token in _EXPRESSIONS:
            return following in ("(", "inbounds", "nusw", "nuw", "nsw")
        return token in _LITERALS or bool(_NUMBER.match(token)) or (token in ("<", "{") and self._peek(2) != "x")

    def _operand(self, kind: Type) -> Operand:
        if self._peek().startswith("%"):
            return Operand(kind, self._names.registers[self._take()])
        return Operand(kind, self._constant(kind))

    def _constant(self, kind: Type) -> Value:
        token = self._take()
        if token in ("poison", "undef"):
            return poison(kind)
        if token in ("true", "false", "null", "zeroinitializer"):
            return constant(*[token == "true"] * kind.count)
        if token in ("<", "{", "[", "splat"):
            self._at += token == "splat"
            parts = [self._constant(self._type())]
            while self._take() == ",":
                parts.append(self._constant(self._type()))
            return moved(side_by_side, *parts * (kind.count // kind.words if token == "splat" else 1))
        if token in _EXPRESSIONS:
            expression = Statement(token, None, self._names.environment)
            self._items(expression, ")")
            return fold(expression)
        if token in self._names.globals:
            return self._names.globals[token]
        if not _NUMBER.match(token):
            raise self._unknown(token)
        if kind.name not in types.FLOATS:
            whole = int(token) & (1 << kind.width) - 1
            return constant(*(whole >> 64 * word & kind.mask for word in range(kind.words)))
        if not token.endswith("nan"):
            return constant(_float_bits(token, kind))
        payload = int(self._peek(1), 16) if self._peek() == "(" else 0
        self._at += 3 * (self._peek() == "(")
        return constant(_float_bits(token[0] + ("inf" if "snan" in token else "nan"), kind) | payload)


def _float_bits(token: str, kind: Type) -> int:
    """Plain hexadecimal is the bits of a double, whatever the type; with a letter it is the type's own bits."""
    if token.startswith(("0xH", "0xR", "f0x")):
        return int(token[3:], 16)
    number = (
        np.array([int(token, 16)], np.uint64).view(np.float64) if token.startswith("0x") else np.array([float(token)])
    )
    return int(as_bits(number.astype(kind.dtype))[0])
