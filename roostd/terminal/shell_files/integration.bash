# roostd's bash integration: OSC 133 marks around each command, and OSC 7 for the directory.
#
# roostd starts `bash --posix` with ENV naming this file, so bash has read nothing else yet.
# The user's files are sourced at the top level: inside a function, `declare` would make locals.

# Undo what it took to get here.
builtin set +o posix
builtin shopt -u inherit_errexit 2>/dev/null
if [[ -n ${_ROOST_USER_ENV+set} ]]; then
    ENV=$_ROOST_USER_ENV
else
    builtin unset ENV
fi
if [[ -n ${_ROOST_SET_HISTFILE-} ]]; then
    builtin export -n HISTFILE
fi
__roost_key=${_ROOST_KEY-} __roost_next_entry=
builtin unset _ROOST_SCRIPT _ROOST_USER_ENV _ROOST_SET_HISTFILE _ROOST_KEY

# Defined before the user's files run, so that neither their aliases nor `set -a` reach them.
__roost_has_feature() {
    [[ ,${ROOST_SHELL_FEATURES-marks,cwd}, == *,$1,* ]]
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
        if builtin alias -- "$word" || builtin declare -F -- "$word"; then
            shadowed+=" ${word//[^[:alnum:]_.-]/}"
        fi >/dev/null 2>&1
    done
    line=${line//'%'/%25} path=${path//'%'/%25}
    line=${line//$'\n'/%0A} path=${path//';'/%3B}
    builtin printf '\e]7770;%s;%s;%s;%s;%s\a' "$__roost_key" "$fresh" "$shadowed" \
        "${path//[[:cntrl:]]/%00}" "${line//[[:cntrl:]]/ }"
}

__roost_before_prompt() {
    builtin local status=$? mark='\e]133;C\a'
    if builtin shopt -q promptvars; then mark='$(__roost_report_command)'$mark; fi
    __roost_next_entry=${HISTCMD-}
    builtin export -n __roost_next_entry
    if __roost_has_feature marks; then
        builtin printf '\e]133;D;%s\a' "$status"
        # Checked at every prompt, since a theme or a reloaded rc file may assign PS0.
        if [[ ${PS0-} != *"$mark"* ]]; then
            PS0=${PS0-}$mark
            builtin export -n PS0
        fi
    fi >&2
    if __roost_has_feature cwd; then
        __roost_report_directory >&2
    fi
    builtin return "$status"
}

__roost_install() {
    # `&& :` hands the status on without it counting as a failure, for `set -e` and ERR traps.
    builtin local hook='__roost_before_prompt && :'
    if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
        # Each element starts with the command's `$?`. Assigning a string replaces only element 0.
        PROMPT_COMMAND[0]=${PROMPT_COMMAND[0]-}
        PROMPT_COMMAND+=("$hook")
    else
        PROMPT_COMMAND=$hook$'\n'${PROMPT_COMMAND-}
        builtin export -n PROMPT_COMMAND  # A child shell would lack the function.
    fi
}

# The start-up files, in the order of INVOCATION in bash's manual.
if builtin shopt -q login_shell; then
    if [[ -r /etc/profile ]]; then builtin source /etc/profile; fi
    if [[ -r ~/.bash_profile ]]; then
        builtin source ~/.bash_profile
    elif [[ -r ~/.bash_login ]]; then
        builtin source ~/.bash_login
    elif [[ -r ~/.profile ]]; then
        builtin source ~/.profile
    fi
else
    # The system's file is chosen when bash is built. Fedora's /etc/bashrc is not one of them:
    # there, ~/.bashrc sources it.
    if [[ -r /etc/bash.bashrc ]]; then
        builtin source /etc/bash.bashrc
    elif [[ -r /etc/bash/bashrc ]]; then
        builtin source /etc/bash/bashrc
    fi
    if [[ -r ~/.bashrc ]]; then builtin source ~/.bashrc; fi
fi

__roost_install
builtin unset -f __roost_install
