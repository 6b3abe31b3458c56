# Each floor is the version that the tests were run on. Nothing here is only for Linux.
# Dafny 4.11.0 is not on conda-forge: `evalkit setup` takes it from NuGet with this .NET.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - dotnet-sdk=8
  - z3-solver=4.16
  # the package
  - anthropic>=1.4
  - filelock>=4.2
  - httpx2>=2.13
  - jinja2>=3.1
  - lazy-loader>=0.6
  - markupsafe>=3.0
  - numpy>=2.5
  - openai>=2.29
  - openpyxl>=3.1
  - pandas>=3.0
  - platformdirs>=4.13
  - psutil>=7.2
  - pyarrow>=25.0
  - pydantic>=2.14
  - pythonnet>=3.0.5
  - scipy>=1.18
  - starlette>=1.6
  - statsmodels>=0.15
  - tenacity>=9.2
  - tomli-w>=1.2
  - tqdm>=4.70
  - uvicorn>=0.54
  # the notebooks, and a cluster
  - ipykernel>=7.4
  - ipython>=9.17
  - ipywidgets>=8.1
  - jupyter_client>=8.10
  - jupyterlab>=4.6
  - matplotlib-base>=3.11
  - papermill>=2.7
  - pyyaml>=6.0
  - pyzmq>=27
  - seaborn>=0.13
  - traitlets>=5.14
  - distributed>=2026.8
  # the checks and the build
  - editables>=0.6
  - hatchling>=1.32
  - hypothesis>=6.170
  - mypy>=1.20
  - nbval>=0.11
  - pandas-stubs>=3.0
  - pip>=26.2
  - playwright-python>=1.58
  - pytest>=9.1
  - pytest-xdist>=3.8
  - ruff>=0.16
  - types-openpyxl>=3.1
  - types-psutil>=7.2
