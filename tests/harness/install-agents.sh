#!/bin/sh
# Installs the agents that the live tests drive, away from any that the user has.
set -eu
tools=${ROOST_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/roostd-test-tools}
packages='@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 opencode-ai@1.19.5
@mariozechner/pi-coding-agent@0.73.1 @github/copilot@1.0.102 @google/gemini-cli@0.72.0
@opencode/cli@2.2.5'

mkdir -p "$tools/bin"
cd "$tools"
if [ "$(cat installed 2>/dev/null)" != "$packages" ]; then
    echo '{"private": true}' >package.json
    # shellcheck disable=SC2086
    npm install --ignore-scripts --no-audit --no-fund --no-package-lock $packages
    printf '%s\n' "$packages" >installed
fi

arch=$(node -p process.arch)
ln -sf "$(node -p process.execPath)" bin/node
# Without their install scripts, these are run from their platform's package.
ln -sf "$tools/node_modules/@anthropic-ai/claude-code-linux-$arch/claude" bin/claude
ln -sf "$tools/node_modules/opencode-linux-$arch/bin/opencode" bin/opencode
ln -sf "$tools/node_modules/@opencode/cli-linux-$arch/bin/opencode" bin/opencode2
for agent in codex copilot pi gemini; do
    ln -sf "$tools/node_modules/.bin/$agent" "bin/$agent"
done

# Installs packages into a folder of their own, without their optional ones.
install_apart() (
    mkdir -p "$1"
    cd "$1"
    shift
    [ "$(cat installed 2>/dev/null)" != "$*" ] || return 0
    echo '{"private": true}' >package.json
    npm install --omit=optional --loglevel=error --ignore-scripts --no-audit --no-fund \
        --no-package-lock "$@"
    printf '%s\n' "$*" >installed
)

install_apart cline "@cline/cli-linux-$arch@3.0.76"
ln -sf "$tools/cline/node_modules/@cline/cli-linux-$arch/bin/cline" bin/cline
bun=@oven/bun-linux-$(echo "$arch" | sed s/arm64/aarch64/)
install_apart omp @oh-my-pi/pi-coding-agent@18.2.3 "@oh-my-pi/pi-natives-linux-$arch@18.2.3" \
    "$bun@1.5.0"
ln -sf "$tools/omp/node_modules/$bun/bin/bun" bin/bun
ln -sf "$tools/omp/node_modules/.bin/omp" bin/omp

# These have a folder of their own, since two of them need Node.js 22.
more='@qwen-code/qwen-code@0.24.4 @kilocode/cli@7.7.7 @moonshot-ai/kimi-code@2.1.0 droid@0.215.0'
mkdir -p "$tools/more"
cd "$tools/more"
if [ "$(cat installed 2>/dev/null)" != "$more" ]; then
    echo '{"private": true}' >package.json
    # shellcheck disable=SC2086
    npm install --ignore-scripts --no-audit --no-fund --no-package-lock $more
    printf '%s\n' "$more" >installed
fi
cd "$tools"
ln -sf "$tools/more/node_modules/@kilocode/cli-linux-$arch/bin/kilo" bin/kilo
ln -sf "$tools/more/node_modules/@factory/cli-linux-$arch/bin/droid" bin/droid

node22=$(dirname "$(node -p process.execPath)")
if [ "$(node -p 'parseInt(process.versions.node)')" -lt 22 ]; then
    node22=$tools/node22/bin
    if [ ! -x "$node22/node" ] && command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$tools/node22" -c conda-forge nodejs=22.22.3
    fi
fi
for agent in qwen kimi; do
    if [ -x "$node22/node" ]; then
        printf '#!/bin/sh\nexec "%s" "%s" "$@"\n' "$node22/node" "$tools/more/node_modules/.bin/$agent" >"bin/$agent"
        chmod +x "bin/$agent"
    else
        echo "$agent is left out: it needs Node.js 22, or micromamba to install that" >&2
    fi
done
