# roostd's bash integration. Each of cwd, title, marks, prompt and ssh-env is on unless
# ROOST_SHELL_FEATURES lists it as no-NAME.
#
# roostd loads it by itself where it can. An rc file may source it too, any number of times.

if [[ $- != *i* || -z ${ROOST_TAB_ID-}${__roost_starting-} ]]; then builtin return 0; fi
if [[ -n ${__roost_loaded-} ]]; then
    __roost_install
    builtin return 0
fi
__roost_loaded=1 __roost_next_entry=

__roost_has_feature() {
    builtin local listed=",${ROOST_SHELL_FEATURES-},"
    [[ ${listed// /} != *,no-$1,* ]]
}

__roost_report_directory() {
    # Only `%` and control characters are unsafe in the sequence, and most paths have neither.
    builtin local path="${PWD-}" code char
    path=${path//'%'/%25}
    if [[ $path == *[[:cntrl:]]* ]]; then
        for code in 0{1..9} 0{A..F} 1{0..9} 1{A..F} 7F; do
            builtin printf -v char "\\x$code"
            path=${path//"$char"/%$code}
        done
    fi
    builtin printf '\e]7;file://%s%s\a' "${HOSTNAME-}" "$path"
}

__roost_report_title() {
    builtin local title="${PWD-}" home="${HOME-}"
    home=${home%/}
    if [[ -n $home && $title/ == "$home"/* ]]; then title="~${title#"$home"}"; fi
    builtin printf '\e]0;%s\a' "${title//[[:cntrl:]]/?}"
}

# Runs in a subshell of PS0. Only the history has the line, and HISTCONTROL may have kept it out.
__roost_report_command() {
    builtin trap - ERR DEBUG
    builtin set +eux -f
    builtin local IFS=$' \t\n' line number fresh=0 shadowed= word words path=$PATH
    line=$(HISTTIMEFORMAT= builtin history 1)
    line=${line#"${line%%[0-9]*}"}
    number=${line%%[!0-9]*}
    line=${line:${#number}+2}
    if [[ ! -o history ]] || ((${#line} > 16384)); then line=; fi
    if [[ $number == "$__roost_next_entry" ]]; then fresh=1; fi
    words=(${line//[;&|()\'\"\\]/ })
    # The line may not be the one that runs, so then every name is reported.
    if ((!fresh)); then words=($(builtin compgen -a -A function -X '_*')); fi
    for word in "${words[@]:0:512}"; do
        # Our own `ssh` is not a wrapper of the user's.
        if [[ $word == ssh && $(builtin declare -f ssh) == *roostd-ssh-env* ]]; then
            builtin unset -f ssh
        fi
        if builtin alias -- "$word" || builtin declare -F -- "$word"; then
            shadowed+=" ${word//[^[:alnum:]_.-]/}"
        fi >/dev/null 2>&1
    done
    line=${line//'%'/%25} path=${path//'%'/%25}
    line=${line//$'\n'/%0A} path=${path//';'/%3B}
    builtin printf '\e]7770;%s;%s;%s;%s;%s\a' "$__roost_key" "$fresh" "$shadowed" \
        "${path//[[:cntrl:]]/%00}" "${line//[[:cntrl:]]/ }"
}

__roost_mark_commands() {
    builtin local mark='\e]133;C\a'
    # Only a shell that roostd started has a key, and a report without one is not believed.
    if [[ -n ${__roost_key-} ]] && builtin shopt -q promptvars; then
        mark='$(__roost_report_command)'$mark
    fi
    if [[ ${PS0-} != *"$mark"* ]]; then
        PS0=${PS0-}$mark
        builtin export -n PS0
    fi
}

__roost_before_prompt() {
    builtin local status=$?
    __roost_next_entry=${HISTCMD-}
    builtin export -n __roost_next_entry
    if __roost_has_feature marks; then
        builtin printf '\e]133;D;%s\a' "$status" >&2
        __roost_mark_commands  # Again, since a theme or a reloaded rc file may assign PS0.
    fi
    if __roost_has_feature cwd; then
        __roost_report_directory >&2
    fi
    if __roost_has_feature title; then
        __roost_report_title >&2
    fi
    builtin return "$status"
}

__roost_add_hook() {
    # `&& :` hands the status on without it counting as a failure, for `set -e` and ERR traps.
    builtin local hook='__roost_before_prompt && :'
    if [[ ${PROMPT_COMMAND[*]-} == *"$hook"* ]]; then
        builtin return 0
    elif ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
        # Each element starts with the command's `$?`. Assigning a string replaces only element 0.
        PROMPT_COMMAND[0]=${PROMPT_COMMAND[0]-}
        PROMPT_COMMAND+=("$hook")
    else
        PROMPT_COMMAND=$hook$'\n'${PROMPT_COMMAND-}
        builtin export -n PROMPT_COMMAND  # A child shell would lack the function.
    fi
}

__roost_install() {
    # integration.bash calls this again once the user's files have had their say.
    if [[ -n ${__roost_starting-} ]]; then builtin return 0; fi
    __roost_add_hook
    if __roost_has_feature marks; then __roost_mark_commands; fi
    if __roost_has_feature prompt && [[ -z ${PS1-} || $PS1 == '\s-\v\$ ' ]]; then
        PS1='\[\e[34m\]\w\[\e[0m\] \$ '
    fi
    if __roost_has_feature ssh-env && ! builtin declare -F ssh >/dev/null; then
        # It calls nothing else of ours, since agents copy the user's functions to their shells.
        function ssh {
            builtin : roostd-ssh-env
            builtin command ssh \
                -o 'SendEnv COLORTERM TERM_PROGRAM TERM_PROGRAM_VERSION FORCE_HYPERLINK' "$@"
        }
        builtin export -nf ssh
    fi
}

# Under `set -a`, a child shell would inherit these and take itself for integrated.
builtin export -n __roost_loaded __roost_next_entry
builtin export -nf __roost_has_feature __roost_report_directory __roost_report_title \
    __roost_report_command __roost_mark_commands __roost_before_prompt __roost_add_hook \
    __roost_install

__roost_install
