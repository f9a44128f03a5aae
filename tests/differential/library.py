"""Functions that all cases of a program share, so that kernels of every mode call the same code."""

from scope import Definition

FUNCTIONS = {
    "put": ("void put(unsigned *place, unsigned x)", "*place = x;"),
    "add_at": ("void add_at(unsigned *place, unsigned x)", "*place += x;"),
    "add_to": ("void add_to(unsigned &place, unsigned x)", "place += x;"),
    "larger": ("const unsigned &larger(const unsigned &x, const unsigned &y)", "return x < y ? y : x;"),
    "peek": ("unsigned peek(const unsigned *place)", "return *place * 3u;"),
    "exchange": ("void exchange(unsigned *x, unsigned *y)", "const unsigned old = *x;\n*x = *y;\n*y = old;"),
}
for _name in (
    "pool_free_shared",
    "my_alloc_shared",
    "app_kmpc_barrier",
    "my_omp_get_thread_num",
    "x_parallel_51",
):
    FUNCTIONS[_name] = (f"void {_name}(const unsigned *from, unsigned *to)", "*to += *from + 1u;")
RUNTIME_LIKE = tuple(FUNCTIONS)[-5:]

LIBRARY = {
    name: Definition(f"{prototype} {{\n{body}\n}}\n", prototype, True)
    for name, (prototype, body) in FUNCTIONS.items()
}
