#!/bin/bash
# Install Tensile as /Tensile, with its client as /Tensile/bin/tensile_client.
# Usage: install.sh FORK BRANCH COMMIT [REPOSITORY]
set -euxo pipefail
fork=$1 branch=$2 commit=$3 repository=${4:-}

if [[ -z $repository ]]; then
    case $fork in
        ROCm | ROCmSoftwarePlatform) fork=ROCm repository=rocm-libraries ;;
        *) repository=Tensile ;;
    esac
fi

work=$(mktemp -d)
git clone --filter=blob:none --no-checkout --branch "$branch" "https://github.com/$fork/$repository.git" "$work/source"
cd "$work/source"
if git cat-file -e "$commit:shared/tensile" 2>/dev/null; then
    git sparse-checkout set --cone shared/tensile cmake
fi
git checkout --detach "$commit" --
[[ ! -d shared/tensile ]] || cd shared/tensile

python3 -m venv /opt/venv
/opt/venv/bin/pip install --no-cache-dir -r requirements.txt

options=(
    -B "$work/build" -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=/opt/rocm
    -DCMAKE_CXX_COMPILER=/opt/rocm/bin/amdclang++ -DCMAKE_C_COMPILER=/opt/rocm/bin/amdclang
)
if [[ -d next-cmake ]]; then
    client=tensile-client
    cmake -S next-cmake "${options[@]}" -DTENSILE_ENABLE_DEVICE=OFF -DTENSILE_BUILD_TESTING=OFF
else
    client=tensile_client
    cmake -S Tensile/Source "${options[@]}" -DTENSILE_USE_MSGPACK=ON -DTENSILE_USE_LLVM=OFF
fi
cmake --build "$work/build" --target "$client" --parallel "$(nproc)"

cp -r Tensile /Tensile
git rev-parse HEAD >/Tensile/COMMIT
install -m 755 "$(find "$work/build" -type f -name "$client" -print -quit)" /Tensile/bin/tensile_client
rm -rf "$work"
