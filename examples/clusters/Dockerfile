# From the root of the checkout: docker build -f examples/clusters/Dockerfile -t dl4j-dist .
FROM maven:3.9-eclipse-temurin-17 AS build
COPY . /source
RUN mkdir /jars && /source/bin/dl4j-dist classpath | tr : '\n' | xargs cp -t /jars

FROM eclipse-temurin:17-jdk
COPY --from=build /jars /opt/dl4j-dist/lib
COPY bin/dl4j-dist /opt/dl4j-dist/bin/
ENV PATH=/opt/dl4j-dist/bin:$PATH CLASSPATH=/opt/dl4j-dist/lib/*
CMD ["java", "org.dl4jdist.examples.MultiNode"]
