name: roostd
description: Reports turns to the roostd tab that Hermes runs in
kind: standalone
