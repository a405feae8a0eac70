# Loads shell-integration/roost.bash around the user's start-up files.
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
__roost_key=${_ROOST_KEY-} __roost_starting=1

# Before the user's files run, so that their aliases do not reach our functions.
builtin source "${_ROOST_SCRIPT%/*}/shell-integration/roost.bash"
builtin unset _ROOST_SCRIPT _ROOST_USER_ENV _ROOST_SET_HISTFILE _ROOST_KEY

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

builtin unset __roost_starting
__roost_install
