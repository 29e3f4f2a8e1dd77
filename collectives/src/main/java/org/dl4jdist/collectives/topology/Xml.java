package org.dl4jdist.collectives.topology;

import java.io.StringReader;
import java.util.ArrayDeque;
import java.util.Deque;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamConstants;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;
import org.dl4jdist.collectives.settings.Log;

/** Reads and writes elements as XML. */
final class Xml {
  private Xml() {}

  static Element read(String text) {
    XMLInputFactory factory = XMLInputFactory.newDefaultFactory();
    factory.setProperty(XMLInputFactory.SUPPORT_DTD, false);
    factory.setProperty(XMLInputFactory.IS_SUPPORTING_EXTERNAL_ENTITIES, false);
    factory.setProperty(XMLInputFactory.IS_NAMESPACE_AWARE, false);
    try {
      return read(factory.createXMLStreamReader(new StringReader(text)));
    } catch (XMLStreamException e) {
      int line = e.getLocation() == null ? 1 : e.getLocation().getLineNumber();
      // The JDK's message begins with the position in a form of its own.
      String reason = String.valueOf(e.getMessage()).replaceFirst("(?s)^.*?Message: ", "");
      throw TopologyException.at(
          Math.max(1, line), "not well-formed XML: " + Log.printable(reason));
    }
  }

  private static Element read(XMLStreamReader reader) throws XMLStreamException {
    Element document = new Element("", 0);
    Deque<Element> open = new ArrayDeque<>();
    open.push(document);
    while (reader.hasNext()) {
      int event = reader.next();
      int line = reader.getLocation().getLineNumber();
      if (event == XMLStreamConstants.DTD) {
        throw TopologyException.at(line, "a DOCTYPE is not allowed, nor are entities; remove it");
      } else if (event == XMLStreamConstants.END_ELEMENT) {
        open.pop();
      } else if (event == XMLStreamConstants.START_ELEMENT) {
        if (open.size() > Topology.MAX_DEPTH) {
          throw TopologyException.at(
              line, "elements are nested deeper than the limit of " + Topology.MAX_DEPTH);
        }
        Element element = new Element(reader.getLocalName(), line);
        for (int i = 0; i < reader.getAttributeCount(); i++) {
          element.set(reader.getAttributeLocalName(i), reader.getAttributeValue(i));
        }
        open.element().children.add(element);
        open.push(element);
      }
    }
    return document.children.get(0);
  }

  /**
   * Writes by hand, since NCCL's own parser takes no declaration and the JDK's writer no indent.
   */
  static String write(Element root) {
    StringBuilder out = new StringBuilder();
    write(root, "", out);
    return out.toString();
  }

  private static void write(Element element, String indent, StringBuilder out) {
    out.append(indent).append('<').append(element.name);
    element.attributes.forEach(
        (name, value) ->
            out.append(' ').append(name).append("=\"").append(escape(value)).append('"'));
    if (element.children.isEmpty()) {
      out.append("/>\n");
      return;
    }
    out.append(">\n");
    element.children.forEach(child -> write(child, indent + "  ", out));
    out.append(indent).append("</").append(element.name).append(">\n");
  }

  private static String escape(String value) {
    return value
        .replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
        .replace("\"", "&quot;")
        .replaceAll("[\\p{Cc}\\uFFFE\\uFFFF]", " ");
  }
}
