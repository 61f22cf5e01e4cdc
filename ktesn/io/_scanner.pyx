"""One tokeniser for round and curly brackets, INEX, Newick, NEXUS and JSON.

Each notation is a loop without recursion that feeds a Builder. The text is UTF-8, in which no
byte of a longer character looks like punctuation, and it ends in a NUL, so one byte of lookahead
is always safe.
"""

cimport cython
from cpython.bytearray cimport PyByteArray_AsString, PyByteArray_Resize
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memchr

from ktesn.io._builder cimport NO_NODE, Builder

import json
import re
from sys import intern

from ktesn.io.annotations import NUMBER, measured, numbers_in_label
from ktesn.io.errors import FormatError, excerpt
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
    QUOTE = 64
    JSON = 128
    NEXUS = 256
    MARK = 512

cdef uint16_t KINDS[256]
for kind, members in [
    (SPACE, b" \t\n\r\f\v"), (ROUND, b"()"), (CURLY, b"{}"), (NEWICK, b"()[],:;"),
    (BACKSLASH, b"\\"), (LINE_END, b"\n"), (QUOTE, b'"'), (JSON, b"{}[],:"), (NEXUS, b"[,;="),
    (MARK, b"#}'\""),
]:
    for member in members:
        KINDS[member] |= kind

cdef object CURLY_ESCAPE = re.compile(r"\\([{}\\])")
# Placement programs number the edges in { }, and PAML marks them with # or $.
cdef object EDGE_NUMBER = re.compile(r"\{\d+\}$")
cdef object BRANCH_LENGTH = re.compile(
    rf"(?:({NUMBER})|[-+]?(?i:nan?))?" + r"(?:\{[^{}]*\}|[#$]\d+)?"
)
# In extended Newick, a node with two parents stands twice under one tag.
cdef object HYBRID = re.compile(r"#(?:H|LGT|R)\d+$|^#\d+$")
cdef tuple AFTER_COLONS = ("length", "support", "probability")
# A label in which a backslash hides a quote, as Glottolog writes it, and a standard one.
cdef object ESCAPED_QUOTATION = re.compile(rb"'(?:\\.|[^'\\\n])*+'(?=\s*(?:[][:,);]|\Z))")
cdef object PLAIN_QUOTATION = re.compile(rb"'(?:''|[^'\n])*+'(?=\s*(?:[][:,);]|\Z))")
# Where both fit, the escaped one counts, unless its last quote could open the next label.
cdef object LONGER_QUOTATION = re.compile(ESCAPED_QUOTATION.pattern + rb"(?<![(,)]')(?<![(,)] ')")
cdef object EDGE_MARK = re.compile(rb"[#$] ?\d+|\{\d+\}")
cdef object REST_OF_NEWICK = re.compile(rb"(?:'[^'\n]*'|\[[^][\n]*\]|[^;])*+;?")
# Python's json module writes NaN and Infinity, so users' files hold them.
cdef object JSON_SCALAR = re.compile(
    r"(?P<number>-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|NaN|-?Infinity)"
    r"|(?P<boolean>true|false)|(?P<null>null)"
)
# A Document tells the kinds of value apart by their identity.
cdef str OBJECT, ARRAY, STRING, NUMBER_KIND
OBJECT, ARRAY, STRING, NUMBER_KIND = map(intern, ["object", "array", "string", "number"])


cdef object never_closed(str opener, str closer, Py_ssize_t count, Py_ssize_t next_tree=0):
    where = f" before line {next_tree}, which is not indented" if next_tree else ""
    return FormatError(f"a {opener!r} is never closed: {count:,} {closer!r} missing{where}")


cdef bint is_plain_number(const char *start, const char *end) noexcept:
    """Whether it is a JSON number such as 12 or -0.5, as most are."""
    start += start[0] == c"-"
    cdef const char *at = start
    cdef const char *point = start  # until there is one
    while c"0" <= at[0] <= c"9" or (at[0] == c"." and point == start and at > start):
        point = at if at[0] == c"." else point
        at += 1
    if at == start or at != end or (at == point + 1 and point != start):
        return False
    return start[0] != c"0" or start + 1 == end or start + 1 == point


@cython.final
cdef class Scanner:
    """A place in a text. The methods named after notations read one tree from there."""

    cdef Builder builder
    cdef bytes owner
    cdef const char *text
    cdef Py_ssize_t at, end
    cdef Py_ssize_t counted_to, counted_lines
    cdef bint damaged  # a search for a closer ran over later trees, and must not be repeated
    cdef readonly bint met_words, met_supports
    cdef public bint measures, takes_supports
    cdef public list notes  # Newick's comments that may hold numbers, since they were last taken
    cdef set hybrids
    cdef int32_t colon_columns[3]
    cdef Py_ssize_t one_line_blocks  # how many in a row came last

    def __cinit__(self, str text not None, Builder builder not None):
        self.builder, self.notes = builder, []
        self.colon_columns[0] = self.colon_columns[1] = self.colon_columns[2] = -1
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

    def take(self, pattern):
        """Pass what a pattern of bytes matches here, and give that text, or else None."""
        match = pattern.match(self.owner, self.at)
        if match is None:
            return None
        self.at = match.end()
        return self.since(match.start())

    def pass_comments(self, tuple openers not None):
        """Pass the lines that start with one of these, and say whether any text is left."""
        while self.next_token() != END and not KINDS[self.peek()] & (ROUND | CURLY):
            if not self.owner.startswith(openers, self.at):
                break
            self.run_to(LINE_END)
        return self.at < self.end

    # Round and curly brackets, where a tree may spread over lines

    def bracket_block(self, bint words):
        return self.block(c"(", c")", words)

    def curly_block(self):
        return self.block(c"{", c"}", True)

    cdef list block(self, char opener, char closer, bint words):
        """Read up to the next line that is indented no deeper, and give each tree's line.

        A stray closer ends a tree early, so only a whole block shows that its trees are sound.
        After an error, the place is the next block.
        """
        cdef Py_ssize_t start = self.at, margin = max(self.indent(), 0), reached
        cdef list lines = []
        try:
            while True:
                lines.append(self.line_here())
                if opener == c"(":
                    self.brackets(words, margin)
                else:
                    self.curly(margin)
                one_line = self.line_here() == lines[0]
                if self.next_token() == closer:
                    raise FormatError(
                        f"a {chr(closer)!r} on line {self.line_here()} closes nothing"
                    )
                if self.at == self.end or self.within(margin):
                    self.one_line_blocks = self.one_line_blocks + 1 if one_line else 0
                    return lines
        except FormatError:
            reached, self.at = self.at, start
            self.run_to(LINE_END)
            while self.next_token() != END and not (self.peek() == opener and self.within(margin)):
                self.run_to(LINE_END)
            self.damaged |= self.at < reached
            raise

    cdef inline bint is_next_tree(self, Py_ssize_t root, int32_t label) noexcept:
        """Whether an unindented line inside an open tree starts the next one.

        Were it taken for a child, a stray closer further down would merge all the trees between.
        """
        cdef Builder builder = self.builder
        cdef bint after_closer = builder.current != builder.size - 1
        cdef bint like_a_root = self.one_line_blocks >= 2 or label == builder.nodes[root].label
        return self.damaged or (after_closer and like_a_root)

    cdef inline bint within(self, Py_ssize_t margin) noexcept:
        """Whether this byte starts a line, no further right than `margin`."""
        return margin >= 0 and 0 <= self.indent() <= margin

    # (S (NP we) (VP ran))

    cpdef brackets(self, bint words=True, Py_ssize_t margin=-1):
        cdef Builder builder = self.builder
        cdef Py_ssize_t root = builder.size, depth = 0
        cdef bint wrapped = False, unindented
        cdef int32_t code
        cdef int token = self.next_token()
        if token != c"(":
            raise self.unexpected("a tree that starts with '('")
        while True:
            if token == END:
                raise never_closed("(", ")", depth)
            elif token == c"(":
                unindented = depth and self.within(margin)
                self.at += 1
                token = self.next_token()
                if token == c")":
                    raise FormatError("a pair of brackets is empty")
                wrapped |= depth == 0 and token == c"("
                code = self.bracket_label()
                if unindented and self.is_next_tree(root, code):
                    raise never_closed("(", ")", depth, self.line_here())
                if unindented:
                    margin = -1  # this tree does not indent its lines
                builder.push(code)
                depth += 1
            elif token == c")":
                self.at += 1
                builder.pop()
                depth -= 1
                if depth == 0:
                    break
            else:
                code = self.bracket_label()
                self.met_words = True
                if words:
                    builder.push(code)
                    builder.pop()
            token = self.next_token()
        if wrapped and builder.nodes[root].degree == 1:
            builder.drop_root(root)

    cdef inline int32_t bracket_label(self) except -1:
        cdef Py_ssize_t start = self.at
        if self.run_past_escapes(SPACE | ROUND, ROUND):
            return self.builder.code(unescape(self.since(start)))
        return self.code_since(start)

    # {a{b}{c}}

    cpdef curly(self, Py_ssize_t margin=-1):
        cdef Py_ssize_t root = self.builder.size, depth = 0
        cdef int token
        while True:
            token = self.next_token()
            if token == END and depth:
                raise never_closed("{", "}", depth)
            elif token == c"{":
                unindented = depth > 0 and self.within(margin)
                self.at += 1
                code = self.curly_label()
                if unindented and self.is_next_tree(root, code):
                    raise never_closed("{", "}", depth, self.line_here())
                if unindented:
                    margin = -1
                self.builder.push(code)
                depth += 1
            elif token == c"}" and depth:
                self.at += 1
                self.builder.pop()
                depth -= 1
                if depth == 0:
                    return
            else:
                raise self.unexpected("'{' or '}'" if depth else "a tree that starts with '{'")

    cdef inline int32_t curly_label(self) except -1:
        cdef Py_ssize_t start = self.at
        if self.run_past_escapes(CURLY | LINE_END, CURLY):
            return self.builder.code(CURLY_ESCAPE.sub(r"\1", self.since(start)))
        return self.code_since(start)

    # 10:1(31(65($)) 4($))

    def inex_class(self):
        cdef Py_ssize_t start = self.run_to(SPACE | NEWICK)
        target = self.since(start)
        if not target or self.next_token() != c":":
            self.at = start
            raise self.unexpected("class:tree")
        self.at += 1
        return target

    def inex(self):
        cdef Py_ssize_t start, depth = 0
        cdef int token
        while True:
            token = self.next_token()
            if token == END and depth:
                raise never_closed("(", ")", depth)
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

    # (a:0.1,'b c':0.2)root;

    def newick(self, leaves=None):
        """`leaves` maps a leaf's label to the one that it stands for."""
        cdef Py_ssize_t root = self.builder.size
        self.newick_nodes(leaves)
        if self.peek() == END and self.builder.size == root + 1 and b";" in self.owner:
            raise FormatError("a word after the last ';' is no tree")
        if self.peek() == c")":
            raise FormatError("a ')' closes nothing")
        if self.peek() != END and self.peek() != c";":
            raise self.unexpected("';' after the tree")
        self.at += self.peek() == c";"

    def pass_newick_comments(self):
        """Say whether any text is left."""
        return self.newick_token() != END

    def pass_broken_newick(self):
        """After an error, move to the next tree."""
        if not (self.peek() == c"(" and self.within(0)):
            self.take(REST_OF_NEWICK)

    cpdef Py_ssize_t newick_nodes(self, leaves=None) except -1:
        """Read a tree up to its ';', and give the number of commas that part its nodes."""
        cdef Py_ssize_t depth = 0, commas = 0
        if self.newick_token() == c";" or self.peek() == END:
            raise self.unexpected("a tree")
        self.notes, self.hybrids = [], None
        while True:
            # A node's label follows its children, so it is filled in when the node closes.
            self.builder.push(0)
            if self.newick_token() == c"(":
                self.take_notes()
                self.at += 1
                depth += 1
                continue
            self.close_newick_node(leaves)
            while depth and self.peek() == c")":
                self.at += 1
                depth -= 1
                self.close_newick_node(None)
            if depth == 0:
                return commas
            if self.peek() == END or self.peek() == c";":
                raise never_closed("(", ")", depth)
            if self.peek() != c",":
                raise self.unexpected("',' or ')' (in Newick, a label with spaces needs quotes)")
            self.at += 1
            commas += 1

    cdef int close_newick_node(self, meanings) except -1:
        cdef Builder builder = self.builder
        cdef Py_ssize_t start, n_colons = 0
        cdef int32_t node = builder.current
        cdef double value
        cdef bint may_be_support, is_leaf = builder.nodes[node].degree == 0
        self.newick_token()
        start = self.run_to(SPACE | NEWICK | MARK)
        may_be_support = not is_leaf and self.at > start and (
            c"." <= self.text[start] <= c"9" or memchr(self.text + start, c"/", self.at - start)
        )
        if meanings is None and self.ends_word() and not may_be_support:
            builder.nodes[node].label = self.code_since(start)
        else:
            self.at = start
            label = self.newick_label(is_leaf)
            builder.nodes[node].label = builder.code(label if meanings is None else meanings[label])
        while self.pass_edge_mark() == c":":
            self.at += 1
            self.newick_token()
            start, value = self.at, self.plain_length()
            if value < 0:
                match = BRANCH_LENGTH.fullmatch(self.newick_word())
                if match is None:
                    self.at = start
                    raise self.unexpected("a branch length")
                value = float(match[1] or "nan")
            if self.measures and n_colons < 3 and value == value:
                self.take_notes()  # a length in a note gives way to this one
                if self.colon_columns[n_colons] < 0:
                    self.colon_columns[n_colons] = builder.column(AFTER_COLONS[n_colons])
                builder.put(node, self.colon_columns[n_colons], value)
            n_colons += 1
        self.take_notes()
        builder.pop()
        return 0

    cdef inline bint ends_word(self) noexcept:
        return KINDS[<uint8_t>self.text[self.at]] & NEWICK and self.peek() != c"["

    cdef str newick_label(self, bint is_leaf):
        if self.peek() == c'"' or (self.peek() == c"'" and is_leaf):
            return self.newick_quotation()
        if self.peek() == c"'":
            return self.without_numbers(self.newick_quotation(), True)
        cdef str label = self.newick_word()
        if label.endswith("}"):
            label = EDGE_NUMBER.sub("", label)
        if "#" in label and (tag := HYBRID.search(label)):
            self.hybrids = self.hybrids or set()
            if tag[0] in self.hybrids and (is_leaf or not tag[0][1].isdecimal()) or (
                is_leaf and tag[0] == label
            ):
                raise FormatError(f"{tag[0]} has two parents, so this is a network and no tree")
            self.hybrids.add(tag[0])
        return label if is_leaf else self.without_numbers(label, False)

    cdef str without_numbers(self, str label, bint is_quoted):
        """Take the supports and the like in an inner node's label as its measurements."""
        rest, numbers = numbers_in_label(label, is_quoted)
        self.met_supports |= rest != label
        if not self.takes_supports:
            return label
        for name, value in numbers:
            self.builder.measure(name, value)
        return rest

    cdef str newick_quotation(self):
        cdef Py_ssize_t start = self.at
        if self.peek() == c"'":
            plain = PLAIN_QUOTATION.match(self.owner, start)
            if plain is None or self.text[plain.end() - 2] == c"\\":
                if self.take(ESCAPED_QUOTATION if plain is None else LONGER_QUOTATION) is not None:
                    return self.since(start + 1).removesuffix("'").replace("\\'", "'")
        return self.quotation(c"\n")

    cdef inline int take_notes(self) except -1:
        if self.notes:
            if self.measures:
                is_leaf = self.builder.current == self.builder.size - 1 and self.peek() != c"("
                for name, value in measured(self.notes, is_leaf):
                    self.builder.measure(name, value)
            self.notes = []
        return 0

    cdef double plain_length(self) noexcept:
        """Pass a length such as 0.25, as most are, without making a string of it; or give -1."""
        cdef Py_ssize_t start = self.at, n_digits = 0
        cdef int64_t digits = 0, scale = 0
        # Both numbers are exact as doubles, so their quotient is rounded as the text would be.
        while n_digits < 15:
            if c"0" <= self.text[self.at] <= c"9":
                digits, scale = 10 * digits + self.text[self.at] - c"0", 10 * scale
                n_digits += 1
            elif self.text[self.at] == c"." and not scale:
                scale = 1
            else:
                break
            self.at += 1
        if n_digits and KINDS[<uint8_t>self.text[self.at]] & NEWICK:
            return <double>digits / <double>max(scale, 1)
        self.at = start
        return -1

    cdef int pass_edge_mark(self) except -2:
        if self.newick_token() != END and not KINDS[self.peek()] & NEWICK:
            self.take(EDGE_MARK)
        return self.newick_token()

    cdef str newick_word(self):
        """Some programs wrap long lines in the middle of a word, and a comment may stand there."""
        cdef list pieces = [self.since(self.run_to(SPACE | NEWICK))]
        while self.newick_token() != END and not KINDS[self.peek()] & NEWICK:
            if not (self.text[self.at - 1] == c"]" or self.within(0)):
                break
            pieces.append(self.since(self.run_to(SPACE | NEWICK)))
        return "".join(pieces)

    cdef str quotation(self, int forbidden):
        cdef Py_ssize_t start = self.at
        cdef int quote = self.peek()
        while self.peek() == quote:
            self.at += 1
            while self.peek() != quote:
                if self.peek() == END or self.peek() == forbidden:
                    self.at = start + 1
                    raise FormatError("a quoted label is never closed")
                self.at += 1
            self.at += 1
        cdef str mark = chr(quote)
        return self.since(start + 1).removesuffix(mark).replace(2 * mark, mark)

    cdef int newick_token(self) except -2:
        """As `next_token`, but passing [comments] too, which may nest."""
        cdef Py_ssize_t start, depth = 0
        while self.next_token() == c"[":
            start = self.at
            while depth or self.at == start:
                if self.peek() == END or (self.damaged and self.peek() == c";"):
                    self.at, self.damaged = start + 1, True
                    raise never_closed("[", "]", depth)
                depth += (self.peek() == c"[") - (self.peek() == c"]")
                self.at += 1
            if self.text[start + 1] == c"&" or c"0" <= self.text[start + 1] <= c"9":
                self.notes.append(self.since(start))
        return self.peek()

    # translate 1 'b c', 2 d;

    def nexus_words(self):
        """The words up to a ',', '=' or ';', and that mark, which is empty where the text ends."""
        cdef list words = []
        while self.newick_token() != END and not KINDS[self.peek()] & NEXUS:
            if self.peek() == c"'":
                words.append(self.quotation(END))
            else:
                words.append(self.since(self.run_to(SPACE | NEXUS)))
        cdef Py_ssize_t start = self.at
        self.at += self.peek() != END
        return words, self.since(start)

    # {"a": [1, "b"]}, to any depth, which the json module cannot read

    def json(self):
        """Give the kinds, keys, texts and ends of a document's values, in the order of the text.

        The ends are the bytes of 32-bit integers.
        """
        cdef list kinds = [], keys = [], texts = []
        # Until an object or array closes, its end holds the one that it is in.
        cdef bytearray buffer = bytearray()
        cdef int32_t *ends
        cdef Py_ssize_t inner = NO_NODE, outer
        cdef int token, closer = END
        while True:
            keys.append(self.json_key() if closer == c"}" else None)
            PyByteArray_Resize(buffer, len(keys) * sizeof(int32_t))
            ends = <int32_t *>PyByteArray_AsString(buffer)
            token = self.next_token()
            if token == c"{" or token == c"[":
                self.at += 1
                kinds.append(OBJECT if token == c"{" else ARRAY)
                texts.append(None)
                ends[len(kinds) - 1] = <int32_t>inner
                inner, closer = len(kinds) - 1, c"}" if token == c"{" else c"]"
                if self.next_token() != closer:
                    continue
            else:
                kind, text = self.json_scalar()
                kinds.append(kind)
                texts.append(text)
                ends[len(kinds) - 1] = <int32_t>len(kinds)
            while inner != NO_NODE and self.next_token() == closer:
                self.at += 1
                outer, ends[inner] = ends[inner], <int32_t>len(kinds)
                inner = outer
                closer = c"}" if inner != NO_NODE and kinds[inner] is OBJECT else c"]"
            if inner == NO_NODE:
                return kinds, keys, texts, bytes(buffer)
            if self.peek() != c",":
                raise self.unexpected(f"',' or {chr(closer)!r}")
            self.at += 1

    cdef str json_key(self):
        if self.next_token() != c'"':
            raise self.unexpected("a key in double quotes")
        key = self.json_string()
        if self.next_token() != c":":
            raise self.unexpected("':'")
        self.at += 1
        return key

    cdef tuple json_scalar(self):
        if self.peek() == c'"':
            return STRING, self.json_string()
        cdef Py_ssize_t start = self.run_to(SPACE | JSON)
        if is_plain_number(self.text + start, self.text + self.at):
            return NUMBER_KIND, self.since(start)
        match = JSON_SCALAR.fullmatch(self.since(start))
        if match is None:
            self.at = start
            raise self.unexpected("a JSON value")
        return intern(match.lastgroup), match.string

    cdef str json_string(self):
        self.at += 1
        cdef Py_ssize_t start = self.at
        cdef bint escaped = self.run_past_escapes(QUOTE | LINE_END, QUOTE)
        if self.peek() != c'"':
            raise FormatError("a string is never closed")
        text = self.since(start)
        self.at += 1
        try:
            return json.loads(f'"{text}"', strict=False) if escaped else text
        except ValueError:
            raise FormatError(f"the string {excerpt(text)} has a bad escape") from None
