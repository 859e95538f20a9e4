"""Solutions that were computed elsewhere: checked like any other, and stored as imported."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import msgspec

from routebench.datasets import Case, ProblemSet
from routebench.datasets.file_sets import naming
from routebench.datasets.files.solutions import read_solution
from routebench.datasets.files.text import read_lines
from routebench.errors import InputError, warn
from routebench.paths import file_name
from routebench.runner.messages import Finished
from routebench.runner.progress import say
from routebench.runner.records import RunRecord, digest_of
from routebench.runner.referee import judge, record_of
from routebench.runner.store import Results, StoreWriter, read_results


class Answer(msgspec.Struct):
    """A line of JSON. What `export` writes has these fields too."""

    instance: str | int
    solution: Any
    wall_time: Annotated[float, msgspec.Meta(ge=0)] | None = None
    cpu_time: Annotated[float, msgspec.Meta(ge=0)] | None = None


def import_solutions(
    source: Path, name: str, problem: ProblemSet, seed: int, run: RunRecord, folder: Path
) -> Results:
    """An instance without a solution is a failure. A stored solution is never replaced."""
    if not name.strip():
        raise InputError("Give the imported solver a name.")
    if not source.exists():
        raise InputError(f"There is no file or folder {source}.")
    answers = _answers(source, problem.cases)
    if not any(case.name in answers for case in problem.cases):
        first = problem.cases[0].name
        raise InputError(f"{source} has no solution named after an instance, such as {first}.")
    if unused := len(answers.keys() - {case.name for case in problem.cases}):
        warn(
            f"{unused} solution(s) are for none of the chosen instances; see --limit and --offset."
        )
    configuration = digest_of([name, "imported", run.hardware])
    conditions = {
        **dict.fromkeys(("weights", "budget", "time_limit", "elapsed")),
        **dict.fromkeys(("threads", "workers", "batch_size"), 1),
        **{"run": run.id, "configuration": configuration, "seed": seed, "solver": name},
        **{"options": {}, "backend": "imported"},
    }
    stored = read_results(folder, whole={configuration})
    earlier = {solve.key: solve for solve in stored.solves if solve.problem == problem.name}
    solves, new = [], []
    for case in problem.cases:
        answer = answers.get(case.name, Answer(case.name, None))
        solution = msgspec.json.encode(answer.solution)
        before = earlier.get((configuration, case.instance.digest, seed))
        if before and (answer.solution is None or bytes(before.solution) == solution):
            solves.append(before)
            continue
        if before and before.status == "ok":
            raise InputError(
                f"{name} has another solution for instance {case.name} and seed {seed} already. "
                "Give another --solver name or --seed."
            )
        outcome = Finished(None, None, solutions=[solution])
        if answer.solution is None:
            outcome = Finished(None, None, failure="error", message="no solution was given")
        (verdict,) = judge([case.instance], outcome, [])
        own = {"wall_time": answer.wall_time, "cpu_time": answer.cpu_time}
        own["attempt"] = before.attempt + 1 if before else 1
        new.append(record_of(problem.name, case, verdict, {"imported": True}, **conditions, **own))
    with closing(StoreWriter(folder, run)) as writer:
        for solve in new:
            writer.append(solve)
    if new:
        say(f"Stored {len(new):,} in {writer.path}; deleting that file undoes this import.")
    return Results({**stored.runs, run.id: run}, solves + new)


def _answers(source: Path, cases: list[Case]) -> dict[str, Answer]:
    if source.suffix.lower() == ".jsonl":
        with naming(source):
            return _from_lines(source)
    if not source.is_dir():
        if len(cases) > 1:
            raise InputError("Several instances need a folder of solutions, or a .jsonl file.")
        return {cases[0].name: _from_file(source, cases[0])}
    by_stem = {stem: case for case in cases for stem in (file_name(case.name), case.name)}
    answers: dict[str, Answer] = {}
    for path in sorted(source.glob("[!.]*")):
        stems = [path.name.rsplit(".", dots)[0] for dots in (1, 2)]  # a280.tour, a280.opt.tour
        case = next((by_stem[stem] for stem in stems if stem in by_stem), None)
        if case and case.name in answers:
            raise InputError(f"{source} has several files for instance {case.name}.")
        answers[case.name if case else path.name] = (
            _from_file(path, case) if case else Answer(path.name, None)
        )
    return answers


def _from_file(path: Path, case: Case) -> Answer:
    with naming(path):
        return Answer(case.name, read_solution(path, case.instance).solution)


def _from_lines(path: Path) -> dict[str, Answer]:
    answers: dict[str, Answer] = {}
    for line in read_lines(path):
        try:
            answer = msgspec.json.decode(line.text, type=Answer)
        except (msgspec.DecodeError, RecursionError) as error:
            raise line.error(f"it is not an object with instance and solution ({error}).") from None
        if answers.setdefault(str(answer.instance), answer) is not answer:
            raise line.error(f"instance {answer.instance} has a second solution.")
    return answers
