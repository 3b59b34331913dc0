#!/bin/sh
exec "$PREFIX/bin/python" -E -s -X utf8 "$PREFIX/share/loopwright/installation.py" finish
