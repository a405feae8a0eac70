# roostd's zsh integration: OSC 133 marks around each command, and OSC 7 for the directory.
#
# roostd points ZDOTDIR here. Once it is put back, zsh finds the user's other files by itself.

if [[ -n ${_ROOST_USER_ZDOTDIR+set} ]]; then
    ZDOTDIR=$_ROOST_USER_ZDOTDIR
    builtin unset _ROOST_USER_ZDOTDIR
else
    builtin unset ZDOTDIR
fi

typeset -g __roost_key=${_ROOST_KEY-}
builtin unset _ROOST_KEY

# Defined before the user's files run, so that their aliases do not reach them.
__roost_has_feature() {
    [[ ,${ROOST_SHELL_FEATURES-marks,cwd}, == *,$1,* ]]
}

__roost_report_command() {
    builtin emulate -L zsh -o extended_glob -o no_multibyte
    builtin local line=$1 word shadowed MATCH MBEGIN MEND
    if ((${#line} > 16384)); then line=; fi
    for word in ${(Q)${(z)line}}; do
        if ((${+aliases[$word]} || ${+galiases[$word]} || ${+functions[$word]})); then
            shadowed+=" ${word//[^[:alnum:]_.-]/}"
        fi
    done
    builtin printf '\e]7770;%s;1;%s;%s;%s\a' "$__roost_key" "$shadowed" \
        "${PATH//(#m)[%;$'\x01'-$'\x1f\x7f']/%${(l:2::0:)$(([##16] #MATCH))}}" \
        "${line//(#m)[%$'\x01'-$'\x1f\x7f']/%${(l:2::0:)$(([##16] #MATCH))}}"
}

__roost_before_command() {
    builtin emulate -L zsh
    __roost_add_hooks
    if __roost_has_feature marks; then
        __roost_report_command "${1:-$3}" >&2
        builtin printf '\e]133;C\a' >&2
    fi
}

# zsh gives each hook, and the prompt, the command's own `$?`.
__roost_before_prompt() {
    builtin local exit_status=$? MATCH MBEGIN MEND
    builtin emulate -L zsh -o extended_glob -o no_multibyte
    __roost_add_hooks
    if __roost_has_feature marks; then
        builtin printf '\e]133;D;%s\a' $exit_status >&2
    fi
    if __roost_has_feature cwd; then
        builtin printf '\e]7;file://%s%s\a' "${HOST-}" \
            "${PWD//(#m)[%$'\x01'-$'\x1f\x7f']/%${(l:2::0:)$(([##16] #MATCH))}}" >&2
    fi
}

# Each hook calls this too, to put the other back after `source ~/.zshrc` has assigned its array.
__roost_add_hooks() {
    builtin emulate -L zsh
    builtin typeset -ga precmd_functions preexec_functions
    if ((!${preexec_functions[(Ie)__roost_before_command]})); then
        preexec_functions+=(__roost_before_command)
    fi
    if ((!${precmd_functions[(Ie)__roost_before_prompt]})); then
        precmd_functions+=(__roost_before_prompt)
    fi
}

# .zshrc may assign precmd_functions, and so drop a hook added now. A timed event is out of its
# reach, and one that is already due runs just before the first prompt.
if [[ -o interactive ]]; then
    if builtin zmodload zsh/sched 2>/dev/null; then
        builtin sched +0 __roost_before_prompt
    else
        __roost_add_hooks
    fi
fi

if [[ -r ${ZDOTDIR-$HOME}/.zshenv ]]; then
    builtin source "${ZDOTDIR-$HOME}/.zshenv"
fi
