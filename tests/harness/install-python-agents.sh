#!/bin/sh
# Installs the agents that are written in Python, each in an environment of its own.
set -eu
tools=${ROOST_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/roostd-test-tools}
mkdir -p "$tools/bin"
cd "$tools"

if [ ! -x uv/bin/uv ]; then
    python3 -m venv uv
    uv/bin/pip install --quiet uv==0.13.15
fi
# Vibe needs 3.12 or later, and Aider 3.12 or earlier. uv fetches it if nothing else has it.
if [ ! -x python3.12/bin/python ] && command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$tools/python3.12" -c conda-forge python=3.12
fi
python=$tools/python3.12/bin/python
[ -x "$python" ] || python=3.12
# Vibe pins a release of certifi that not every index has.
echo certifi >python-overrides.txt

for pin in aider:aider-chat==0.86.2 vibe:mistral-vibe==3.0.3 hermes:hermes-agent==0.19.0; do
    agent=${pin%%:*} package=${pin#*:}
    if [ "$(cat "$agent/installed" 2>/dev/null)" != "$package" ]; then
        uv/bin/uv venv --quiet --clear --python "$python" "$agent"
        uv/bin/uv pip install --quiet --python "$agent/bin/python" \
            --overrides python-overrides.txt "$package"
        printf '%s\n' "$package" >"$agent/installed"
    fi
    ln -sf "$tools/$agent/bin/$agent" "bin/$agent"
done
