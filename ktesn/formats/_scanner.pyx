"""One tokeniser for the nested notations: brackets, INEX, curly brackets and Newick.

Each notation is a loop without recursion that feeds a Builder. The text is UTF-8, in which no
byte of a longer character looks like punctuation, and it ends in a NUL, so one byte of lookahead
is always safe.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t

from ktesn.formats._builder cimport NO_NODE, Builder

import re

from ktesn.formats.errors import FormatError, excerpt
from ktesn.trees.brackets import unescape


cdef enum:
    END = -1

cdef enum Kind:
    SPACE = 1
    ROUND = 2
    CURLY = 4
    NEWICK = 8
    BACKSLASH = 16
    LINE_END = 32

cdef uint8_t KINDS[256]
for kind, members in [
    (SPACE, b" \t\n\r\f\v"), (ROUND, b"()"), (CURLY, b"{}"), (NEWICK, b"()[],:;"),
    (BACKSLASH, b"\\"), (LINE_END, b"\n"),
]:
    for member in members:
        KINDS[member] |= kind

cdef object CURLY_ESCAPE = re.compile(r"\\([{}\\])")
cdef object NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")


@cython.final
cdef class Scanner:
    """A place in a text. The methods named after notations read one tree from there."""

    cdef Builder builder
    cdef bytes owner
    cdef const char *text
    cdef Py_ssize_t at, end
    cdef Py_ssize_t counted_to, counted_lines
    cdef bint damaged

    def __cinit__(self, str text not None, Builder builder not None):
        self.builder = builder
        self.owner = text.encode("utf-8", "surrogatepass")
        self.text, self.end = self.owner, len(self.owner)

    # Moving about

    cdef inline int peek(self) noexcept:
        return <int><uint8_t>self.text[self.at] if self.at < self.end else <int>END

    cdef inline int next_token(self) noexcept:
        """Pass white space, and give the first byte after it."""
        while KINDS[<uint8_t>self.text[self.at]] & SPACE:
            self.at += 1
        return self.peek()

    cdef inline Py_ssize_t run_to(self, int stops) noexcept:
        """Move up to a byte of one of these kinds, and give where the move began."""
        cdef Py_ssize_t start = self.at, at = self.at
        while at < self.end and not KINDS[<uint8_t>self.text[at]] & stops:
            at += 1
        self.at = at
        return start

    cdef inline bint run_past_escapes(self, int stops, int escapable) noexcept:
        """As `run_to`, but a backslash hides an `escapable` byte. Says whether it met one."""
        cdef bint met = False
        self.run_to(stops | BACKSLASH)
        while self.peek() == c"\\":
            met = True
            self.at += 2 if KINDS[<uint8_t>self.text[self.at + 1]] & (escapable | BACKSLASH) else 1
            self.run_to(stops | BACKSLASH)
        return met

    cdef str since(self, Py_ssize_t start):
        return self.text[start : self.at].decode("utf-8", "surrogatepass")

    cdef inline int32_t code_since(self, Py_ssize_t start) except -1:
        return self.builder.code_of_utf8(self.text + start, self.at - start)

    cdef Py_ssize_t indent(self) noexcept:
        """The white space before this byte on its line, or -1 if text comes before it."""
        cdef Py_ssize_t start = self.at
        while start > 0 and self.text[start - 1] != c"\n":
            start -= 1
            if not KINDS[<uint8_t>self.text[start]] & SPACE:
                return -1
        return self.at - start

    cdef Py_ssize_t line_here(self) noexcept:
        cdef Py_ssize_t at, lines = self.counted_lines
        for at in range(self.counted_to, self.at):
            lines += self.text[at] == c"\n"
        for at in range(self.at, self.counted_to):
            lines -= self.text[at] == c"\n"
        self.counted_to, self.counted_lines = self.at, lines
        return lines + 1

    cdef object unexpected(self, str expected):
        if self.peek() == END:
            return FormatError(f"expected {expected}, but the text ends")
        ahead = self.owner[self.at : self.at + 164].partition(b"\n")[0].decode("utf-8", "ignore")
        return FormatError(f"expected {expected}, not {excerpt(ahead)}")

    @property
    def line(self):
        return self.line_here()

    def more(self):
        """Pass white space, and say whether any text is left."""
        return self.next_token() != END

    def finish(self):
        """Refuse any text that is left."""
        if self.next_token() != END:
            raise self.unexpected("nothing after the tree")

    def pass_comments(self, tuple openers not None):
        """Pass the lines that start with one of these, and say whether any text is left."""
        while self.next_token() != END and self.owner.startswith(openers, self.at):
            self.run_to(LINE_END)
        return self.at < self.end

    # (S (NP we) (VP ran))

    cdef inline int32_t bracket_label(self) except -1:
        cdef Py_ssize_t start = self.at
        if self.run_past_escapes(SPACE | ROUND, ROUND):
            return self.builder.code(unescape(self.since(start)))
        return self.code_since(start)

    cpdef brackets(self, bint words=True, Py_ssize_t margin=-1):
        """A line that opens a bracket no further right than `margin` belongs to the next tree."""
        cdef Builder builder = self.builder
        cdef Py_ssize_t root = builder.size, depth = 0
        cdef bint wrapped = False
        cdef int32_t code
        cdef int token = self.next_token()
        if token != c"(":
            raise self.unexpected("a tree that starts with '('")
        while True:
            if token == END or (token == c"(" and depth and margin >= 0 and 0 <= self.indent() <= margin):
                raise FormatError(f"a '(' is never closed: {depth} ')' missing")
            elif token == c"(":
                self.at += 1
                token = self.next_token()
                if token == c")":
                    raise FormatError("a pair of brackets is empty")
                wrapped |= depth == 0 and token == c"("
                builder.push(self.bracket_label())
                depth += 1
            elif token == c")":
                self.at += 1
                builder.pop()
                depth -= 1
                if depth == 0:
                    break
            else:
                code = self.bracket_label()
                if words:
                    builder.push(code)
                    builder.pop()
            token = self.next_token()
        if wrapped and builder.nodes[root].degree == 1:
            builder.drop_root(root)

    def bracket_block(self, bint words):
        """Read up to the next line that is indented no deeper, and give each tree's line.

        A stray ')' closes a tree early, so only a whole block shows that its trees are sound.
        After an error, the place is the next block. From then on indentation ends a tree too, so
        that each unclosed tree does not run to the end of the text.
        """
        cdef Py_ssize_t start = self.at, margin = max(self.indent(), 0)
        lines = []
        try:
            while True:
                lines.append(self.line_here())
                self.brackets(words, margin if self.damaged else -1)
                if self.next_token() == c")":
                    raise FormatError(f"a ')' on line {self.line_here()} closes nothing")
                if self.at == self.end or 0 <= self.indent() <= margin:
                    return lines
        except FormatError:
            self.at, self.damaged = start, True
            self.run_to(LINE_END)
            while self.next_token() != END and (self.peek() != c"(" or self.indent() > margin):
                self.run_to(LINE_END)
            raise

    # 1(31(65($)) 4($))

    def inex(self):
        cdef Py_ssize_t start, depth = 0
        cdef int token
        while True:
            token = self.next_token()
            if token == END and depth:
                raise FormatError(f"a '(' is never closed: {depth} ')' missing")
            elif token == c")" and depth:
                self.at += 1
                self.builder.pop()
                depth -= 1
                if depth == 0:
                    return
            else:
                start = self.run_to(SPACE | ROUND)
                if self.at > start and self.peek() == c"(":
                    self.builder.push(self.code_since(start))
                    self.at += 1
                    depth += 1
                elif not (depth and token == c"$" and self.at == start + 1):
                    self.at = start
                    raise self.unexpected("a label and its '('")
