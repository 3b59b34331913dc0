@"%PREFIX%\python.exe" -E -s -X utf8 "%PREFIX%\share\loopwright\installation.py" remove-additions
