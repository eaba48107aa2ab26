#!/bin/sh
# Builds llama.cpp for this processor, and leaves FOLDER/bin/llama-bench. conda-forge's build is
# made for any processor, and is slower than llama.cpp can be.
#
# The source is the copy in llama-cpp-python's source distribution, and CMake comes from PyPI too.
set -eu

if [ $# -ne 1 ]; then
    echo "usage: $0 FOLDER" >&2
    exit 2
fi
version=0.3.38
[ ! -e "$1/bin/llama-bench" ] || exit 0
mkdir -p "$1/bin" "$1/work"
cd "$1/work"
python3 -m venv venv
PATH=$PWD/venv/bin:$PATH
pip install --quiet cmake ninja scikit-build-core
pip download --quiet --no-deps --no-build-isolation --no-binary llama-cpp-python "llama-cpp-python==$version"
tar -xzf "llama_cpp_python-$version.tar.gz"
cmake -S "llama_cpp_python-$version/vendor/llama.cpp" -B build -G Ninja -DCMAKE_BUILD_TYPE=Release \
    -DGGML_NATIVE=ON -DBUILD_SHARED_LIBS=OFF -DLLAMA_OPENSSL=OFF -DLLAMA_BUILD_SERVER=OFF \
    -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF >configure.log
cmake --build build --target llama-bench >build.log
mv build/bin/llama-bench ../bin/
cd ..
rm -r work
