#!/bin/sh
# What $ROOST_AGENT_HOOK runs: `agent-hook AGENT [ARGUMENT]`, with the payload on stdin.
# The daemon fills in the @NAMES@ and writes this file at every start.
#
# Every event becomes a file in the spool, which keeps their order and outlasts the daemon. A
# file's name exceeds every unread one, so order needs no clock. Only events that may get an answer
# start Python. Whatever happens, this drains stdin, prints JSON and exits 0.
D=@SPOOL@
LC_ALL=C
exec 2>/dev/null
umask 77
agent=$2 argument=${3:--}

payload=$(head -c @MAX_BYTES@)
# Some agents name the event last, so a payload that is cut keeps its end as well.
[ ${#payload} -lt @NEARLY_MAX_BYTES@ ] || payload="$payload$(tail -c 4096)"

# Under pressure, what says least goes first. A prompt, a dialog or an ending has the most room.
kind=other room=@MAX_HOOKS@ hint=0
case $payload in
*'"tool_name":'* | *'"toolName":'*) kind=tool ;;
esac
answered=$kind
is_vital() {
    case $agent in
@VITAL@
    esac
    return 1
}
! is_vital "\"$argument\" $payload" || kind=vital room=@MAX_VITAL_HOOKS@

# Note the agent's pid, in case this hook has exited by the time the daemon looks.
@PARENT@
pid=$PPID
while [ $kind != tool ] && look_at "$pid"; do
    case $name in
    sh | dash | bash | zsh) pid=$parent ;;
    *) hint=$pid; break ;;
    esac
done

leave() { echo '{}'; exit 0; }
# Outside a tab, weeks may pass before the next daemon, and payloads hold prompts.
[ -n "$ROOST_TAB_ID" ] || kill -0 @KEEPER@ || leave
asker=${ROOST_TAB_ID:-@SEATS@} pane=
case $TMUX_PANE$TMUX in
*'
'*) ;;
%*) asker=@SEATS@ pane=" $TMUX_PANE $TMUX" ;;
esac
[ -d "$D/queue" ] || mkdir -p "$D/queue"
set -- "$D"/queue/1*
queued=$#
shift $(($# - 1))
last=${1##*/}
last=${last%%.*}
[ "$last" != '1*' ] || last=1000000000
if [ $queued -ge @MAX_TOOL_HOOKS@ ]; then
    set -- "$D"/queue/1*.tool
    if [ $queued -ge $room ] || { [ $kind = tool ] && [ $# -ge @MAX_TOOL_HOOKS@ ]; }; then
        true >"$D/lost"
        rm -- "$1" || [ $queued -lt $room ] || leave
    fi
fi
printf '%s\n%s\0' "$$ $hint ${ROOST_TAB_ID:-0} $agent $argument$pane" "$payload" \
    >"$D/queue/$((last + 1)).$$.$kind" || leave

if [ $answered != tool ] || [ -e "$D/ask/$asker" ]; then
    [ -x @PYTHON@ ] && [ -f "$D/ask.py" ] && exec @PYTHON@ -IS "$D/ask.py" @SOCKET@
fi
echo 1<>"$D/bell"
leave
