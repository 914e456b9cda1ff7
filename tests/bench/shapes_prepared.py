"""MariaDB Connector/C through ctypes, since PyMySQL has neither prepared statements nor array binding."""

import ctypes
import ctypes.util
from ctypes import c_char, c_char_p, c_int, c_uint, c_ulong, c_void_p

from harness import PASSWORD, USER

CLIENT_LOCAL_FILES, CLIENT_MULTI_STATEMENTS = 1 << 7, 1 << 16
TYPE_LONG, TYPE_STRING = 3, 254
STMT_ATTR_ARRAY_SIZE = 201


class Bind(ctypes.Structure):
    """MYSQL_BIND"""

    _fields_ = [("length", c_void_p), ("is_null", c_void_p), ("buffer", c_void_p), ("own_pointers", c_void_p * 5),
                ("buffer_length", c_ulong), ("own_numbers", c_ulong * 2), ("own_sizes", c_uint * 2),
                ("buffer_type", c_int), ("flags", c_char * 4), ("extension", c_void_p)]


def bind_one(value, kept):
    is_number = isinstance(value, int)
    kept.append(c_int(value) if is_number else ctypes.create_string_buffer(value.encode()))
    return Bind(buffer=ctypes.addressof(kept[-1]), buffer_type=TYPE_LONG if is_number else TYPE_STRING,
                buffer_length=0 if is_number else len(value))


def bind_array(values, kept):
    if isinstance(values[0], int):
        kept.append((c_int * len(values))(*values))
        return Bind(buffer=ctypes.addressof(kept[-1]), buffer_type=TYPE_LONG)
    kept.append((c_char_p * len(values))(*(value.encode() for value in values)))
    kept.append((c_ulong * len(values))(*map(len, values)))
    return Bind(buffer=ctypes.addressof(kept[-2]), length=ctypes.addressof(kept[-1]), buffer_type=TYPE_STRING)


class PreparedClient:
    def __init__(self, server):
        self.library = library = ctypes.CDLL(ctypes.util.find_library("mariadb"))
        library.mysql_init.restype = library.mysql_stmt_init.restype = library.mysql_real_connect.restype = c_void_p
        library.mysql_error.restype = library.mysql_stmt_error.restype = c_char_p
        self.mysql = c_void_p(library.mysql_init(None))
        assert library.mysql_real_connect(self.mysql, b"127.0.0.1", USER.encode(), PASSWORD.encode(), None, server.port,
                                          None, c_ulong(CLIENT_LOCAL_FILES | CLIENT_MULTI_STATEMENTS))
        self.run([b"SET NAMES binary, sql_mode = 'NO_AUTO_VALUE_ON_ZERO', foreign_key_checks = 0",
                  b"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"])

    def run(self, packets):
        for packet in packets:
            status = self.library.mysql_real_query(self.mysql, packet, c_ulong(len(packet)))
            while status == 0:
                status = self.library.mysql_next_result(self.mysql)
            assert not self.library.mysql_errno(self.mysql), self.library.mysql_error(self.mysql)

    def _executor(self, sql, bindings, kept, array_size=0):
        handle = c_void_p(self.library.mysql_stmt_init(self.mysql))
        assert self.library.mysql_stmt_prepare(handle, sql.encode(), c_ulong(len(sql))) == 0
        self.library.mysql_stmt_attr_set(handle, STMT_ATTR_ARRAY_SIZE, ctypes.byref(c_uint(array_size)))

        def execute():
            for binds in bindings:
                self.library.mysql_stmt_bind_param(handle, binds)
                assert self.library.mysql_stmt_execute(handle) == 0, self.library.mysql_stmt_error(handle)
            kept.clear()

        return execute

    def prepared(self, sql, executions):
        """The call that runs the statement once for each list of values."""
        kept = []
        bindings = [(Bind * len(values))(*(bind_one(value, kept) for value in values)) for values in executions]
        return self._executor(sql, bindings, kept)

    def bulk(self, sql, pieces):
        """The call that runs the statement for each row, with a piece of rows to a packet."""
        kept = []
        bindings = [(Bind * len(piece[0]))(*(bind_array(values, kept) for values in zip(*piece))) for piece in pieces]
        return self._executor(sql, bindings, kept, len(pieces[0]))
