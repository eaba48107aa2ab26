"""The part of the SDK that runs only inside a component.

componentize-py imports `entry` once, in the build, and saves the interpreter's memory. Every
instance starts from that snapshot.
"""

# Where the build mounts the two folders that the driver stages. Neither exists in a call.
CODE_FOLDER = "/0/"
SHARED_FOLDER = "/1/"
