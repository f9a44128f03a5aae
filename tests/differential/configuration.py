"""The ways to build and run a program."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

NO_SPEED = "-fno-slipway-speed"
# The host version of a reduction of complex numbers calls libatomic, which a GPU machine may lack.
LIBRARIES = ("-lm", "-l:libatomic.a")


@dataclass(frozen=True)
class Configuration:
    """`steps` holds the options of the first file, the second file and the link."""

    prefix: Path
    architecture: str
    clang: int
    steps: tuple
    common: tuple
    shuffle_seed: int | None

    def build_commands(self, program, files):
        compiler = self.prefix / "bin" / program.wrapper
        start = ["env", f"SLIPWAY_CLANG={self.clang}", str(compiler), f"--offload-arch={self.architecture}"]
        start += ["-w", *self.common]
        # Optimising the host's versions of the kernels, which never run, would take a quarter of the time.
        for_host = ["-Xarch_host", "-O0"] * (program.wrapper != "slipway-fortran")
        commands = [
            [*start, *options, *for_host, "-c", name]
            for name, options in zip(files, self.steps, strict=False)
        ]
        objects = [str(Path(name).with_suffix(".o")) for name in files]
        return [*commands, [*start, *self.steps[-1], *objects, *LIBRARIES, "-o", "device"]]

    def run_command(self):
        shuffle = [] if self.shuffle_seed is None else [f"SLIPWAY_VIRTUAL_SEED={self.shuffle_seed}"]
        return ["env", "OMP_TARGET_OFFLOAD=mandatory", *shuffle, "./device"]

    def __str__(self):
        steps = " / ".join(shlex.join(options) for options in self.steps)
        shuffle = [] if self.shuffle_seed is None else [f"shuffled by {self.shuffle_seed}"]
        return ", ".join([self.architecture, f"Clang {self.clang}", steps, *self.common, *shuffle])


def installed_clangs(prefix):
    return [version for version in (22, 21, 20, 19) if (prefix / f"lib/slipway/clang-{version}").exists()]


def draw(random, prefix, architecture=None, clang=None):
    # Unoptimised code builds three times as fast, but for a real GPU it is too large to carry much of.
    is_real = bool(architecture) and not architecture.startswith("virtual")

    def options():
        level = random.choices(["-O0", "-O1", "-O2", "-O3"], [0.5 if is_real else 3, 1, 4, 2])[0]
        # Optimised code without the speed passes takes about twice as long to link.
        return (level, NO_SPEED) if random.random() < 0.12 else (level,)

    drawn_architecture = random.choice(["virtual", "virtual64"])
    drawn_clang = installed_clangs(prefix)[-1] if random.random() < 0.25 else 22
    clang = clang or drawn_clang
    steps = (options(),) * 3 if random.random() < 0.55 else (options(), options(), options())
    common = ("-g",) * (random.random() < 0.12 and not is_real)
    version = random.choice([None, None, 52, 60])
    if version:
        common += (f"-fopenmp-version={version if clang == 22 else 52}",)
    shuffle_seed = random.randint(1, 9999) if random.random() < 0.35 and not is_real else None
    return Configuration(prefix, architecture or drawn_architecture, clang, steps, common, shuffle_seed)


def all_variants(base):
    """With the speed passes on and off, on both virtual GPUs, with each Clang."""
    return [
        replace(
            base,
            architecture=architecture,
            clang=clang,
            steps=tuple((options[0], *extra) for options in base.steps),
            common=tuple(o if clang == 22 else o.replace("=60", "=52") for o in base.common),
        )
        for extra in ((), (NO_SPEED,))
        for architecture in ("virtual", "virtual64")
        for clang in installed_clangs(base.prefix)
    ]
