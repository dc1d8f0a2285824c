FROM localhost/ctrldev-e2e/python:debian
ENV PYTHONUNBUFFERED=1
WORKDIR /app
COPY *.py ./
USER 65532
CMD ["python3", "main.py"]
