"""Fortran cases, and the program that holds them. The oracle is gfortran's build with no OpenMP."""

from dataclasses import dataclass
from random import Random

import tree
from fortran_arrays import draw_array
from fortran_kernels import FIRST_VALUES, RESULTS, VARIABLES, Kernels

SUPPORT = """#ifdef _OPENMP
#define ON_DEVICE(array) array
#define SERIAL(statement)
#else
#define ON_DEVICE(array) mirror
#define SERIAL(statement) statement
#endif
module support
implicit none
contains
pure integer function ramp(n)
!$omp declare target
integer, intent(in) :: n
integer :: up(n), twice(n, 2), k
up = [(k, k = 1, n)]
twice = spread(up, 2, 2)
ramp = mod(sum(twice) + maxloc(up, 1), 97)
end function
pure integer function shuffled(n)
!$omp declare target
integer, intent(in) :: n
type list
integer :: fill = 2
integer, allocatable :: items(:)
end type
type(list) :: one, other
one%items = [n, one%fill, 3]
other = one
one%items(1) = 0
other%items([3, 1, 2]) = other%items
shuffled = sum(pack(other%items, other%items > 2)) + findloc(other%items, 3, 1)
end function
pure subroutine bump(value, by)
!$omp declare target
integer, intent(inout) :: value
integer, intent(in), optional :: by
if (present(by)) value = abs(value + by)
end subroutine
subroutine report(number, cells)
integer, intent(in) :: number
real(8), intent(in) :: cells(:)
integer(8) :: digest
integer :: k, shows
call get_environment_variable('SHOW_CELLS', length=shows)
digest = 0
do k = 1, size(cells)
if (shows > 0) print '(a, i0, a, i0)', 'cell ', k, ': ', int(cells(k), 8)
digest = modulo(digest * 10007 + int(cells(k), 8), 999999999989_8)
end do
print '(a, i0, 1x, i0)', 'case ', number, digest
flush(6)
end subroutine
end module
"""

# The argument is the number of cases to skip.
MAIN = """program main
!$ use omp_lib
{uses}implicit none
logical :: is_on_host = .false.
character(9) :: argument = ''
integer :: skipped = 0
!$omp target map(is_on_host)
!$ is_on_host = omp_is_initial_device()
!$omp end target
if (is_on_host) error stop 2
print '(a)', 'started'
flush(6)
call get_command_argument(1, argument)
if (argument /= '') read (argument, *) skipped
{calls}end program
"""


@dataclass(frozen=True, eq=False)
class Case:
    number: int
    kernels: int
    text: tree.Part


def with_data(random, kernels, x, y):
    """Two constructs, in some data environment."""
    maps = f"map(to: {x.name}) map({y.name})"
    way = random.choice(["implicit", "implicit", "stated", "region", "entered", "host"])
    if way == "host":
        return kernels.draw(" if(target: rows < 0)") + kernels.maybe(1, kernels.draw(""))
    clause = f" {maps}" * (way == "stated")
    waits = random.random() < 0.15
    text = "".join(
        kernels.maybe(1, kernels.draw(clause + " nowait" * waits) + "!$omp taskwait\n" * waits)
        for _ in range(2)
    )
    if way == "region":
        return f"!$omp target data {maps}\n{text}!$omp end target data\n"
    if way == "entered":
        return (
            f"!$omp target enter data map(to: {x.name}, {y.name})\n{text}"
            f"!$omp target exit data map(delete: {x.name}) map(from: {y.name})\n"
        )
    return text


def with_updates(random, kernels, y):
    """Sections move each way between a host's and a device's copy that differ."""

    def section():
        subscripts = []
        for axis in (1, 2):
            lower, upper = f"lbound({y}, {axis})", f"ubound({y}, {axis})"
            step = random.choice(["", "", ":2", ":factor"])
            choices = [
                f"{lower} + 1:{upper}{step}",
                f"{lower}:{upper} - 1{step}",
                f"{upper}:{lower}:-2",
                ":",
                upper,
            ]
            subscripts.append(random.choice(choices))
        return f"({', '.join(subscripts)})"

    def update(direction):
        part = section()
        copy = f"mirror{part} = {y}{part}" if direction == "to" else f"{y}{part} = mirror{part}"
        return kernels.maybe(0.9, f"!$omp target update {direction}({y}{part})\nSERIAL({copy})\n")

    def change():
        return f"!$omp target\nON_DEVICE({y})(:, :) = 2 * ON_DEVICE({y}) + 1\n!$omp end target\n"

    return (
        f"!$omp target enter data map(to: {y})\nSERIAL(allocate(mirror, source={y}))\n{change()}{update('from')}"
        f"{y} = {y} + 5\n{update('to')}{change()}{update('from')}!$omp target exit data map(delete: {y})\n"
    )


def generate(seed, number):
    random = Random(f"{seed}/fortran {number}")
    rows, columns = (random.choice([1, 2, 7, 33, 40]) for _ in range(2))
    x, y = arrays = [draw_array(random, name, rows, columns, number) for name in "xy"]
    kernels = Kernels(random, x.name, y.name)
    work = (
        with_updates(random, kernels, y.name) if random.random() < 0.15 else with_data(random, kernels, x, y)
    )

    def each(field, separator="\n"):
        return "".join(getattr(array, field) + separator for array in arrays if getattr(array, field))

    fill = "".join(
        f"{array.whole}(:, :) = reshape([(mod({step} * k, 50), k = 1, size({array.whole}))], shape({array.whole}))\n"
        for array, step in ((x, 7), (y, 3))
    )
    text = (
        f"module m{number}\nuse support\nimplicit none\nprivate\npublic case_{number}\n{each('in_module')}contains\n"
        f"subroutine case_{number}()\n{each('in_caller')}real(8), allocatable :: results(:)\ninteger :: k\n"
        f"{each('setup')}{fill}call work({each('argument', ', ')}{rows}, {columns}, results)\n"
        f"call report({number}, [results, real({x.whole}, 8), real({y.whole}, 8)])\nend subroutine\n"
        f"subroutine work({each('dummy', ', ')}rows, columns, results)\ninteger :: rows, columns\n"
        f"{each('in_procedure')}{y.type}, allocatable :: mirror(:, :)\nreal(8), allocatable :: results(:)\n"
        f"{VARIABLES}\n{FIRST_VALUES}\n{work}results = {RESULTS}\nend subroutine\nend module\n"
    )
    return Case(number, 2, tree.parse(text))


@dataclass(frozen=True)
class FortranProgram:
    cases: tuple
    has_second_file: bool
    dropped: frozenset = frozenset()
    wrapper = "slipway-fortran"

    def texts(self):
        return [case.text for case in self.cases]

    @staticmethod
    def oracle_command(files):
        return ["gfortran", "-w", "-ffree-line-length-none", "-fcheck=bounds", *files, "-o", "serial"]

    def sources(self):
        main = "".join(tree.render(text, self.dropped) for text in self.texts()) + MAIN.format(
            uses="".join(f"use m{case.number}\n" for case in self.cases),
            calls="".join(
                f"if (skipped <= {at}) call case_{case.number}()\n" for at, case in enumerate(self.cases)
            ),
        )
        if not self.has_second_file:
            return {"main.F90": SUPPORT + main}
        return {"helpers.F90": SUPPORT, "main.F90": SUPPORT[: SUPPORT.index("module support")] + main}
