"""Which of a study's results hold everybody, and so must go when one person's ID does."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from statespan.analysis.outputs import MARKER, REPORT_FILES, is_figure_table
from statespan.analysis.receipt import read_receipt
from statespan.dataset.study.copies import copies_of
from statespan.dataset.study.folder import Study

RECEIPT = "cache/receipt.json"
_ONE_OFF = re.compile(r"(carryover|decode(?:-\d+)?)(_[a-z]+)?\.(json|tsv|html|txt|png|svg)")
_PERSONAL = re.compile(
    r"(cache|qc|alignment|episodes)/\.?sub-[^/]*|sub-.*/sub-[^/]*_desc-[a-z]+_(epo[^/]*\.fif|rdms\.h5)"
)


def result_folders(study: Study) -> list[Path]:
    """Return the study's results, those of each `analyze --out` within it, and copies of either."""
    folders = (cache.parent for cache in study.root.glob("derivatives/**/cache"))
    ours = (each for each in folders if (each / MARKER).exists() or read_receipt(replace(study, out=each)))
    return sorted({study.derivatives, *ours})


def pooled_outputs(study: Study, naming: Sequence[Path]) -> list[Path]:
    """Return reports, tables, figures and caches, in an order in which deleting them can be taken up again.

    Pages of `decode` and `carryover` count only if one of their files is among those `naming` the person.
    """
    paths = [path for folder in result_folders(study) for path in _of_analyze(replace(study, out=folder))]
    for named in naming:
        if (match := _ONE_OFF.fullmatch(named.name)) and named.with_name(f"{match[1]}.json").is_file():
            family = [
                p for p in named.parent.iterdir() if (m := _ONE_OFF.fullmatch(p.name)) and m[1] == match[1]
            ]
            paths += sorted(family, key=lambda path: (path.suffix == ".json", path in naming, path))
    return [path for path in dict.fromkeys(paths) if path.exists()]


def personal_outputs(study: Study, own: Sequence[Path]) -> list[Path]:
    """Return those among a person's files and folders that StateSpan wrote, and can write again."""
    return [
        each
        for folder in result_folders(study)
        for path in own
        if path.is_relative_to(folder)
        for each in [path, *path.rglob("*")]
        if _PERSONAL.fullmatch(each.relative_to(folder).as_posix())
    ]


def _of_analyze(study: Study) -> list[Path]:
    folder, receipt = study.derivatives, read_receipt(study)
    tables = [path for path in sorted(folder.glob("figures/*.tsv")) if is_figure_table(path)]
    recorded = [
        name for name in (receipt.outputs if receipt else ()) if re.fullmatch(r"(figures/)?[\w.-]+", name)
    ]
    files = [
        *(path.with_suffix(".svg") for path in tables),
        *tables,
        *(
            folder / name
            for name in [*REPORT_FILES, *recorded]
            if name.endswith((".html", ".json", ".tsv", ".svg"))
        ),
        *sorted(folder.glob("power/power*")),
        *sorted(folder.glob("lesions/lesions*")),
    ]
    kept = (folder / MARKER, folder / RECEIPT)
    caches = [
        path for path in sorted(folder.glob("cache/[!.]*")) if path not in kept and "sub-" not in path.name
    ]
    return [*(each for path in files for each in [*copies_of(path), path]), *caches, folder / RECEIPT]
