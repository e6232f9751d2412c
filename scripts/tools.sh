# Sourced by the other scripts. Puts the conda environment's programs first, if the build uses them.
# shellcheck shell=bash
conda_env=$PWD/.cache/conda
# apt's packages are for the system's Python, which need not be the first on the PATH.
python=/usr/bin/python3
if [[ -x $conda_env/bin/cmake ]]; then
  python=$conda_env/bin/python
  export PATH=$conda_env/bin:$PATH CMAKE_PREFIX_PATH=$conda_env CXX=$conda_env/bin/g++
fi
