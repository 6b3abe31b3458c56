# Dafny 4.11.0 is not on conda-forge: `evalkit setup` takes it from NuGet with this .NET.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - dotnet-sdk=8
  - z3-solver=4.16
  - pythonnet
  - bubblewrap
  # the package
  - anthropic
  - openai
  - distributed
  - filelock
  - jinja2
  - lazy-loader
  - platformdirs
  - psutil
  - pydantic
  - tenacity
  - tomli-w
  - tqdm
  - pandas
  - openpyxl
  - pyarrow
  - scipy
  - statsmodels
  # the notebooks
  - jupyterlab
  - ipywidgets
  - papermill
  - seaborn
  # the checks and the build
  - pytest
  - pytest-xdist
  - hypothesis
  - nbval
  - playwright-python
  - ruff
  - mypy
  - pandas-stubs
  - types-openpyxl
  - types-psutil
  - hatchling
  - editables
  - pip
