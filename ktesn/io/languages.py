"""The programming languages that are read through tree-sitter."""

from typing import NamedTuple


class Language(NamedTuple):
    suffixes: tuple[str, ...]
    package: str  # of its grammar
    functions: tuple[str, ...]  # the types of the nodes that define one
    grammar: str = "language"  # the package's function that gives it


JAVA_FUNCTIONS = "method_declaration", "constructor_declaration", "compact_constructor_declaration"
C_SHARP_FUNCTIONS = (
    *("method_declaration", "constructor_declaration", "destructor_declaration"),
    *("operator_declaration", "conversion_operator_declaration", "local_function_statement"),
)
# These are functions only where they are given a name, as in `const f = () => {}`.
FUNCTION_VALUES = "function_expression", "generator_function", "arrow_function"
SCRIPT_FUNCTIONS = (
    *("function_declaration", "generator_function_declaration", "method_definition"),
    *FUNCTION_VALUES,
)

LANGUAGES = {
    "c": Language((".c", ".h"), "tree_sitter_c", ("function_definition",)),
    # A header may be either. Of two languages with one extension, the later is the default.
    "cpp": Language(
        (".cpp", ".cc", ".cxx", ".c++", ".h", ".hpp", ".hh", ".hxx"),
        "tree_sitter_cpp",
        ("function_definition",),
    ),
    "csharp": Language((".cs",), "tree_sitter_c_sharp", C_SHARP_FUNCTIONS),
    "go": Language((".go",), "tree_sitter_go", ("function_declaration", "method_declaration")),
    "java": Language((".java",), "tree_sitter_java", JAVA_FUNCTIONS),
    "javascript": Language(
        (".js", ".mjs", ".cjs", ".jsx"), "tree_sitter_javascript", SCRIPT_FUNCTIONS
    ),
    "rust": Language((".rs",), "tree_sitter_rust", ("function_item",)),
    "tsx": Language((".tsx",), "tree_sitter_typescript", SCRIPT_FUNCTIONS, "language_tsx"),
    "typescript": Language(
        (".ts", ".mts", ".cts"), "tree_sitter_typescript", SCRIPT_FUNCTIONS, "language_typescript"
    ),
}
CODE_FORMATS = ("python", *LANGUAGES)
