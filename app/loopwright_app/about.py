"""The icon, and the About box."""

import platform
from importlib import metadata

from PySide6.QtCore import Qt, qVersion
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QMessageBox, QWidget

import loopwright_resources


def app_icon() -> QIcon:
    return QIcon(str(loopwright_resources.ICON))


def show_about(parent: QWidget) -> None:
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle("About Loopwright")
    box.setIconPixmap(app_icon().pixmap(72))
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"Loopwright {metadata.version('loopwright')}")
    box.setInformativeText(
        "A workbench that treats the optimizer as a controller, and the generative model as its plant.\n\n"
        "It follows Kang, Chen, Novak and Yao (arXiv:2603.18022), and Lee (2023) for the α trade-off.\n\n"
        "Loopwright is under the MIT licence. It uses Qt under the LGPL, and holds MNIST digits by LeCun and Cortes "
        "under CC BY-SA 3.0.\n\n"
        f"Python {platform.python_version()}, Qt {qVersion()}, PyTorch {metadata.version('torch')}"
    )
    box.open()
