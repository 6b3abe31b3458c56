"""Read a study file: the grids to run, and the analyses that follow. docs/studies.md gives its format."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from evalkit.errors import InputError, suggest
from evalkit.files import read_text

type Parameters = dict[str, Any]
type FolderName = Annotated[str, StringConstraints(pattern=r"^\w[\w+-]*$")]


class Analysis(BaseModel):
    """Any other field is a parameter of the notebook."""

    model_config = ConfigDict(extra="allow")

    notebook: FolderName
    runs: Annotated[list[str], Field(min_length=1)]


class Study(BaseModel):
    model_config = ConfigDict(extra="forbid")

    out: str
    budget: Annotated[float, Field(gt=0)] | None = None
    """For all the grids together."""
    every_grid: Parameters = {}
    grids: Annotated[dict[FolderName, Parameters], Field(min_length=1)]
    analyses: dict[FolderName, Analysis] = {}
    key_free: Parameters | None = None

    def parameters_of(self, grid: str, overrides: Mapping[str, Any]) -> Parameters:
        return self.every_grid | self.grids[grid] | dict(overrides)


def read_study(file: Path, budget: object = None) -> Study:
    """Return the study, with this `budget`, if there is one, in place of its own."""
    try:
        study = Study.model_validate(yaml.safe_load(read_text(file)))
        if budget is not None:
            study = Study.model_validate(study.model_dump() | {"budget": budget})
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not YAML: {' '.join(str(error).split())}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{file}: {'.'.join(map(str, fault['loc'])) or 'the whole file'}: {fault['msg']}.") from None
    for name, analysis in study.analyses.items():
        if unknown := [grid for grid in analysis.runs if grid not in study.grids]:
            raise InputError(
                f'{file}: {name} reads "{unknown[0]}", which is no grid. {suggest(unknown[0], study.grids)}'
            )
    if twice := study.grids.keys() & study.analyses.keys():
        raise InputError(f'{file}: "{min(twice)}" names both a grid and an analysis, and each needs its own folder.')
    return study


def read_setting(text: str) -> tuple[str, Any]:
    """Return the name and the value of a `--set NAME=VALUE`."""
    name, equals, value = text.partition("=")
    try:
        if equals:
            return name, yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise InputError(f"--set takes NAME=VALUE, with the value in YAML, not {text!r}.")
