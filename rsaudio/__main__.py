from rsaudio.cli import main

main()
