"""Fetch the programs that the tests need and this machine lacks."""

from tests.support.browser import install_chromium
from tests.support.services import postgres_folder, redis_program

if __name__ == "__main__":
    postgres_folder()
    redis_program()
    install_chromium()
