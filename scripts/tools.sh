# Sourced by the other scripts. Puts the conda environment's programs first, if the build uses them.
# shellcheck shell=bash
conda_env=$PWD/.cache/conda
if [[ -x $conda_env/bin/cmake ]]; then
  export PATH=$conda_env/bin:$PATH CMAKE_PREFIX_PATH=$conda_env CXX=$conda_env/bin/g++
fi
