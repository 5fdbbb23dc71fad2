"""accelerate launch train/bcgan.py --data DATA --out RUN"""

from bc_gan.cli_training import Train
from gan_kit.command_line import run_command

if __name__ == "__main__":
    run_command(Train)
