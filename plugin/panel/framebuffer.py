"""Keeps PyMOL's viewer drawing after the panel has resized it.

PyMOL 3.2.0a0 remembers the name of the framebuffer that it first drew to, but Qt makes a new one
at each resize. Where the driver does not reuse the name, as with Mesa, the viewer goes black. So
the remembered name is given the new framebuffer's images. Elsewhere this changes nothing.
"""

import ctypes
from typing import Any

from pymol import cmd

_FRAMEBUFFER, _RENDERBUFFER, _TEXTURE_2D, _MISSING_ATTACHMENT = 0x8D40, 0x8D41, 0x0DE1, 0x8CD7
_ATTACHMENTS = (0x8CE0, 0x8D00, 0x8D20)  # colour, depth, stencil
_OBJECT_TYPE, _OBJECT_NAME = 0x8CD0, 0x8CD1
_Prototype = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)


class FramebufferKeeper:
    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self._checked = 0
        self._orphan = 0  # the name that PyMOL draws to, once it has proved stale
        if hasattr(viewer, "frameSwapped"):
            viewer.frameSwapped.connect(self._mend)

    def _gl(self, name: str, *args: Any) -> int:
        kinds = [ctypes.c_uint if isinstance(arg, int) else ctypes.c_void_p for arg in args]
        address = int(self._viewer.context().getProcAddress(name.encode()))
        return int(_Prototype(ctypes.c_uint, *kinds)(address)(*args))

    def _is_empty(self, name: int) -> bool:
        # Binding a deleted name, as PyMOL has by now, makes a framebuffer without images.
        if not self._gl("glIsFramebuffer", name) & 0xFF:
            return False
        self._gl("glBindFramebuffer", _FRAMEBUFFER, name)
        return self._gl("glCheckFramebufferStatus", _FRAMEBUFFER) == _MISSING_ATTACHMENT

    def _attached(self, place: int, what: int) -> int:
        value = ctypes.c_int()
        self._gl(
            "glGetFramebufferAttachmentParameteriv", _FRAMEBUFFER, place, what, ctypes.byref(value)
        )
        return value.value

    def _mend(self) -> None:
        current = self._viewer.defaultFramebufferObject()
        if current == self._checked:
            return
        self._checked = current
        self._viewer.makeCurrent()
        if not self._orphan:
            self._orphan = next(filter(self._is_empty, range(1, current)), 0)
            if self._orphan:
                cmd.rebuild()  # whatever was first drawn in the broken frame has been dropped
        for place in _ATTACHMENTS if self._orphan else ():
            self._gl("glBindFramebuffer", _FRAMEBUFFER, current)
            kind = self._attached(place, _OBJECT_TYPE)
            image = self._attached(place, _OBJECT_NAME) if kind else 0
            self._gl("glBindFramebuffer", _FRAMEBUFFER, self._orphan)
            if kind == _RENDERBUFFER:
                self._gl("glFramebufferRenderbuffer", _FRAMEBUFFER, place, _RENDERBUFFER, image)
            else:
                self._gl("glFramebufferTexture2D", _FRAMEBUFFER, place, _TEXTURE_2D, image, 0)
        self._gl("glBindFramebuffer", _FRAMEBUFFER, current)
        if self._orphan:
            self._viewer.pymol.reshape(
                *(
                    int(n * self._viewer.fb_scale)
                    for n in (self._viewer.width(), self._viewer.height())
                ),
                True,
            )
            self._viewer.update()
