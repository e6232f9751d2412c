# What building and testing need, for those without root. scripts/setup creates it in .cache/conda.
name: etforge
channels: [conda-forge]
dependencies:
  - cxx-compiler
  - binutils
  - cmake
  - ninja
  - ccache
  - libprotobuf
  - tbb-devel
  - fmt
  - cxxopts
  - simdjson
  - yaml-cpp
  - zlib
  - xxhash
  - icu
  - eigen
  - mimalloc
  - catch2
  - python>=3.11
  - pip
  - pybind11
  - scikit-build-core
  - numpy
  - pandas
  - pytest
